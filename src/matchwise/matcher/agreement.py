from matchwise.models.exports import Agreement  # noqa: F401  # FORWARD
