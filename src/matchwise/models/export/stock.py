# FORWARD
# fmt: off
# FORWARD
from matchwise.models.exports import _USE_ONNX as USE_ONNX  # noqa: F401  # FORWARD
from matchwise.models.exports import as_stock_classifier  # noqa: F401  # FORWARD
