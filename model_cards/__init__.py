"""The template of the card that a training run writes. Installs as `matchwise.model_cards`."""
