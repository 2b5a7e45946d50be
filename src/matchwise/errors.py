"""The one exception that reports a user's mistake."""


class MatchwiseError(Exception):
    """Bad input or settings. The message says what came, where, and how to fix it."""
