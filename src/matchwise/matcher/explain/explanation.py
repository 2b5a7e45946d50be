from matchwise.matcher.explanation import Explanation  # noqa: F401  # FORWARD
