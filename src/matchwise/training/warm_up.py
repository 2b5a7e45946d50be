"""A warm-up for the schedule `reduce_lr_on_plateau`, to which `Trainer` gives none."""

from typing import Any

from transformers import TrainerCallback


class PlateauWarmUp(TrainerCallback):
    """The rate rises in a line to its full value, and only from there on do plateaus lower it."""

    def on_step_begin(self, args: Any, state: Any, control: Any, **parts: Any) -> None:
        steps = args.get_warmup_steps(state.max_steps)
        if args.lr_scheduler_type == "reduce_lr_on_plateau" and state.global_step < steps:
            for group in parts["optimizer"].param_groups:
                # The optimizer's state keeps the full rate for a resumed run.
                group["lr"] = group.setdefault("initial_lr", group["lr"]) * (state.global_step + 1) / steps
