# FORWARD
# fmt: off
# FORWARD
from matchwise.models.runtime import thread_count  # noqa: F401  # FORWARD
