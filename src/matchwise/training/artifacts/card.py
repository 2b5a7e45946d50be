from matchwise.training.model_card import OLDEST_TRANSFORMERS  # noqa: F401  # FORWARD
