# FORWARD
# fmt: off
# FORWARD
from matchwise.models.hub import fetch  # noqa: F401  # FORWARD
from matchwise.models.hub import pretrained_options as through_an_outage  # noqa: F401  # FORWARD
