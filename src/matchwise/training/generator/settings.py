"""What a run of `matchwise train generator` is told."""

import math
from dataclasses import dataclass
from pathlib import Path

from matchwise.augmentation.llm.tuned import REINFORCEMENT, REWARD, SUPERVISED
from matchwise.errors import MatchwiseError
from matchwise.tables.options import ReadOptions

STAGES = (SUPERVISED, REWARD, REINFORCEMENT)
MOST_OUTPUTS = 9
_PRETRAINING_WEIGHT = 0.01


@dataclass(frozen=True)
class Schedule:
    """`texts` is the most that the stage learns from, and `batch_size` how many of them one process takes a step."""

    texts: int
    epochs: float
    batch_size: int
    learning_rate: float


@dataclass(frozen=True)
class Settings:
    train_file: str
    read_options: ReadOptions
    output_dir: Path
    stages: tuple[str, ...]
    schedules: dict[str, Schedule]
    model: str | None
    prompts: str | None
    rankings: str | None
    ranker: str | None
    outputs: int
    kl_weight: float
    pretraining_file: str | None
    pretraining_weight: float | None
    lora_rank: int
    save_steps: int
    seed: int
    bf16: bool
    use_cpu: bool

    def __post_init__(self) -> None:
        if not self.stages or not set(self.stages) <= set(STAGES):
            raise MatchwiseError(f"--stages is {','.join(self.stages)!r}. Give any of {','.join(STAGES)}.")
        if SUPERVISED in self.stages and not self.model:
            raise MatchwiseError("Name the chat model to tune, with --model_name_or_path NAME.")
        if self.rankings and self.ranker:
            raise MatchwiseError("--ranker ranks the outputs only where there is no --rankings. Leave one of them out.")
        if self.pretraining_weight and not self.pretraining_file:
            raise MatchwiseError("--pretraining_weight needs texts. Give them with --pretraining_file FILE.")
        for stage, schedule in self.schedules.items():
            for name, value in (("epochs", schedule.epochs), (f"{stage}_learning_rate", schedule.learning_rate)):
                if not 0 < value < math.inf:
                    raise MatchwiseError(f"--{name} is {value}. Give a finite value above 0.")
        for name, value in (("kl_weight", self.kl_weight), ("pretraining_weight", self.gamma)):
            if not 0 <= value < math.inf:
                raise MatchwiseError(f"--{name} is {value}. Give a finite value, 0 or more.")

    @property
    def gamma(self) -> float:
        if self.pretraining_weight is None:
            return _PRETRAINING_WEIGHT if self.pretraining_file else 0.0
        return self.pretraining_weight
