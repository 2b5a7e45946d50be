"""The flags of `matchwise train generator`."""

import math
from dataclasses import MISSING, dataclass
from pathlib import Path
from typing import Any

from matchwise.augmentation.llm.client import REINFORCEMENT, REWARD, SUPERVISED
from matchwise.errors import MatchwiseError
from matchwise.tables.options import as_names
from matchwise.training.arguments import ReadArguments, check_range, flag

STAGES = (SUPERVISED, REWARD, REINFORCEMENT)
MAX_OUTPUTS = 9
_PRETRAINING_WEIGHT = 0.01


@dataclass(kw_only=True)
class GeneratorArguments(ReadArguments):
    train_file: str = flag(MISSING, "Pairs, of which the matches are used.")
    output_dir: str = flag(MISSING, "The run's folder. The same command resumes it.")
    model_name_or_path: str | None = flag(None, "The chat model to tune.")
    stages: str = flag(",".join(STAGES), "Which stages to run, with commas between.")
    prompts: str | None = flag(None, "A file with prompts of your own, as for augment.")
    rankings: str | None = flag(None, "A file with rows of text, output and rank, where 1 is best.")
    ranker: str | None = flag(None, "The matcher that ranks outputs instead. By default a ready one.")
    outputs: int = flag(4, "How many outputs of a text are compared.", choices=range(4, MAX_OUTPUTS + 1))
    kl_weight: float = flag(0.05, "The weight of the KL divergence from the supervised model.")
    pretraining_file: str | None = flag(None, "Texts that the model is not to forget, one a line.")
    pretraining_weight: float | None = flag(None, f"The weight of those texts. By default {_PRETRAINING_WEIGHT}.")
    supervised_texts: int = flag(2000, "The most texts that the supervised stage prompts with.")
    reward_texts: int = flag(500, "The most texts that the reward stage prompts with.")
    reinforcement_texts: int = flag(500, "The most texts that the reinforcement stage prompts with.")
    supervised_learning_rate: float = flag(5e-4, "The supervised stage's learning rate.")
    reward_learning_rate: float = flag(5e-4, "The reward stage's learning rate.")
    reinforcement_learning_rate: float = flag(1e-4, "The reinforcement stage's learning rate.")
    epochs: float = flag(1.0, "How often each stage goes through its texts.")
    batch_size: int = flag(4, "Texts in a step, for each process.")
    lora_rank: int = flag(16, "The rank of the adapters.")
    save_steps: int = flag(20, "Steps between checkpoints.")
    seed: int = flag(42, "The seed of every random choice.")
    bf16: bool = flag(False, "Train in mixed precision.")
    use_cpu: bool = flag(False, "Use no GPU.")

    def __post_init__(self) -> None:
        self.output_dir = str(Path(self.output_dir).expanduser())
        asked = set(as_names(self.stages) or ())
        self.stages_to_run = [stage for stage in STAGES if stage in asked]
        if not asked <= set(STAGES):
            raise MatchwiseError(f"--stages is {self.stages!r}. Give any of {','.join(STAGES)}.")
        if SUPERVISED in asked and not self.model_name_or_path:
            raise MatchwiseError("Name the chat model to tune, with --model_name_or_path NAME.")
        if self.rankings and self.ranker:
            raise MatchwiseError("--ranker ranks the outputs only where there is no --rankings. Leave one of them out.")
        if self.pretraining_weight and not self.pretraining_file:
            raise MatchwiseError("--pretraining_weight needs texts. Give them with --pretraining_file FILE.")
        if self.pretraining_weight is None:
            self.pretraining_weight = _PRETRAINING_WEIGHT if self.pretraining_file else 0.0
        values, sizes = vars(self), [f"{stage}_texts" for stage in STAGES]
        check_range(values, "kl_weight", "pretraining_weight")
        check_range(values, "batch_size", "lora_rank", "save_steps", *sizes, minimum=1)
        check_range(values, "seed", below=2**31 + 1)
        for name in ("epochs", *(f"{stage}_learning_rate" for stage in STAGES)):
            if not 0 < values[name] < math.inf:
                raise MatchwiseError(f"--{name} is {values[name]}. Give a finite value above 0.")

    def of_stage(self, stage: str, name: str) -> Any:
        """The value of a flag that each stage has, such as --reward_texts."""
        return getattr(self, f"{stage}_{name}")
