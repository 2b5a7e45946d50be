"""The folder that `matchwise train generator` writes, which has a model for each finished stage."""

from pathlib import Path

SUPERVISED, REWARD, REINFORCEMENT = "supervised", "reward", "reinforcement"


def chat_model_in(name: str) -> str:
    """The chat model of a run's last finished stage. Any other name is a model's own."""
    stages = (Path(name, stage) for stage in (REINFORCEMENT, SUPERVISED))
    if Path(name, "config.json").exists():
        return name
    return next((str(stage) for stage in stages if (stage / "config.json").is_file()), name)
