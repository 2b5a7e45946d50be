from matchwise.matcher.recipe import ENTAILMENT as ENTAILMENT_FOLDER  # noqa: F401  # FORWARD
