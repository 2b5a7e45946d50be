# ruff: noqa: I001  # FORWARD
# fmt: off
# FORWARD
from matchwise.models.hub import fetch  # noqa: F401  # FORWARD
from matchwise.models.hub import how_to_supply  # noqa: F401  # FORWARD
from matchwise.models.hub import is_known  # noqa: F401  # FORWARD
from matchwise.models.hub import pretrained_options as through_an_outage  # noqa: F401  # FORWARD
