from matchwise.lexicons.keywords import TermList  # noqa: F401  # FORWARD
