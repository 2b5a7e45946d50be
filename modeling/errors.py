"""The exception that the code inside a checkpoint raises for a user's mistake."""

import sys

# These files also run where matchwise is not installed, so they cannot import its exception.
MatchwiseError: type[Exception] = getattr(sys.modules.get("matchwise"), "MatchwiseError", ValueError)
