"""Refuses a launch on several processes that would go wrong without an error."""

import logging
import os
from typing import Any

from transformers import TrainingArguments

from matchwise.errors import MatchwiseError
from matchwise.extras import import_extra

logger = logging.getLogger(__name__)

_GATHERS = "stage3_gather_16bit_weights_on_model_save"


def check_launch(training: TrainingArguments) -> None:
    launched = int(os.environ.get("WORLD_SIZE") or 1)
    if launched != training.world_size:
        raise MatchwiseError(
            f"{launched} processes were launched, but they have not joined, so each would train a model of its own "
            "into the same folder. On a machine with no GPU, add --use_cpu."
        )
    if (plugin := training.deepspeed_plugin) is not None:
        _check_deepspeed(plugin.deepspeed_config)
        if training.device.type == "cpu":
            # Left to itself, DeepSpeed looks for oneCCL and MPI.
            import_extra("deepspeed", "deepspeed", "DeepSpeed").init_distributed("gloo", auto_mpi_discovery=False)
    logger.info("Processes: %d, on %s", training.world_size, training.device.type)


def _check_deepspeed(config: dict[str, Any]) -> None:
    zero = config.get("zero_optimization", {})
    if zero.get("stage") == 3 and zero.get(_GATHERS) is not True:
        raise MatchwiseError(
            f'With this ZeRO-3 file the run would save no weights. Set "{_GATHERS}": true in its "zero_optimization", '
            "as run_scripts/configs/zero3.json does."
        )
