# ruff: noqa: I001  # FORWARD
# fmt: off
# FORWARD
from matchwise.models.tracing import Logits  # noqa: F401  # FORWARD
from matchwise.models.tracing import UntraceableError  # noqa: F401  # FORWARD
