# FORWARD
# fmt: off
# FORWARD
from matchwise.models.embedders import cached_embeddings  # noqa: F401  # FORWARD
