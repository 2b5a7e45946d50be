# ruff: noqa: I001  # FORWARD
# fmt: off
# FORWARD
from matchwise.models.graphs import MANIFEST_FILE  # noqa: F401  # FORWARD
from matchwise.models.graphs import ONNX_FILE  # noqa: F401  # FORWARD
from matchwise.models.graphs import ONNX_WEIGHTS_FILE  # noqa: F401  # FORWARD
from matchwise.models.graphs import OPENVINO_FILES  # noqa: F401  # FORWARD
from matchwise.models.graphs import Manifest  # noqa: F401  # FORWARD
from matchwise.models.graphs import is_export  # noqa: F401  # FORWARD
