# ruff: noqa: I001  # FORWARD
# fmt: off
# FORWARD
from matchwise.models.exports import export_embedder  # noqa: F401  # FORWARD
from matchwise.models.exports import require_a_graph  # noqa: F401  # FORWARD
