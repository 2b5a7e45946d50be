# FORWARD
# fmt: off
# FORWARD
from matchwise.models.graphs import GraphEncoder  # noqa: F401  # FORWARD
