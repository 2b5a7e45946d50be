from matchwise.matcher.inputs import Preparation, canonical_order  # noqa: F401  # FORWARD
