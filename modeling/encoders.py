from .pretrained import encode, max_tokens, token_limit  # noqa: F401  # FORWARD
