# ruff: noqa: I001  # FORWARD
# fmt: off
# FORWARD
from matchwise.models.runtime import TOKENS_A_BATCH  # noqa: F401  # FORWARD
from matchwise.models.runtime import Backend  # noqa: F401  # FORWARD
from matchwise.models.runtime import Batch  # noqa: F401  # FORWARD
from matchwise.models.runtime import batch_size  # noqa: F401  # FORWARD
from matchwise.models.runtime import padded  # noqa: F401  # FORWARD
