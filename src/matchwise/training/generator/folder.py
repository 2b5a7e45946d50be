"""A run's folder: a model for each finished stage, the checkpoints of an unfinished one, and what each was told."""

import json
import logging
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from accelerate import PartialState

from matchwise.errors import MatchwiseError
from matchwise.modeling.file_modes import follow_umask
from matchwise.storage.atomic import atomic_folder, write_text
from matchwise.training.resuming import checkpoints_in, is_whole

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class StageFolder:
    run: Path
    stage: str

    @property
    def model(self) -> Path:
        return self.run / self.stage

    @property
    def work(self) -> Path:
        return self.run / f"{self.stage}-checkpoints"

    @property
    def is_finished(self) -> bool:
        return (self.model / "config.json").is_file()

    @property
    def _record(self) -> Path:
        return self.run / f"{self.stage}.json"

    def facts(self) -> dict[str, Any]:
        """What the stage was started with."""
        try:
            return json.loads(self._record.read_bytes())
        except (OSError, ValueError) as error:
            raise MatchwiseError(f"{self._record} is missing or damaged. Choose another --output_dir.") from error

    def claim(self, facts: dict[str, Any]) -> None:
        """Refuse to take what other settings made for this run's own."""
        state = PartialState()
        if self.model.exists() or any(self.work.glob("*")):
            recorded = self.facts()
            if changed := [name for name, value in facts.items() if recorded.get(name) != value]:
                raise MatchwiseError(
                    f"{self.run} holds a {self.stage} stage with another value of {changed[0]}. Give what started it, "
                    f"choose another --output_dir, or remove {self.model if self.model.exists() else self.work}."
                )
        state.wait_for_everyone()
        if state.is_main_process:
            self.run.mkdir(parents=True, exist_ok=True)
            write_text(self._record, json.dumps(facts, indent=2) + "\n")
        state.wait_for_everyone()

    def checkpoint(self) -> str | None:
        """The newest whole one. Trainer writes its state last."""
        for candidate in checkpoints_in(self.work):
            if (candidate / "trainer_state.json").is_file() and all(map(is_whole, candidate.iterdir())):
                logger.info("Resuming from %s", candidate)
                return str(candidate)
        return None

    def finish(self, trainer: Any) -> None:
        """Save the model with its adapters merged, so that it loads without peft."""
        if trainer.is_world_process_zero():
            model = trainer.accelerator.unwrap_model(trainer.model).merge_and_unload()
            # Trainer switched it off.
            model.config.use_cache = True
            with atomic_folder(self.model) as draft:
                model.save_pretrained(draft)
                trainer.processing_class.save_pretrained(draft)
                trainer.state.save_to_json(str(draft / "trainer_state.json"))
                follow_umask(draft)
            shutil.rmtree(self.work)
        trainer.accelerator.wait_for_everyone()
