from matchwise.lexicons.keywords import RULE_VERSIONS  # noqa: F401  # FORWARD
