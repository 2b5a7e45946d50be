"""One training run, from files to a saved model. Every check comes before the first step."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from matchwise.errors import MatchwiseError
from matchwise.matcher.engine import Engine
from matchwise.matcher.loading import load_engine
from matchwise.modeling.configuration_base import MatchingConfig, label_names
from matchwise.models.embedders import Embedder
from matchwise.tables.labels import LabelScheme
from matchwise.tables.run_pairs import warn_if_trained_on
from matchwise.training import finishing
from matchwise.training.arguments import Settings
from matchwise.training.artifacts.card import write_card
from matchwise.training.artifacts.hub import Destination, require_token
from matchwise.training.artifacts.output_folder import check_output_folder, write_results
from matchwise.training.artifacts.overwriting import check_room_for_held_out, check_room_for_model
from matchwise.training.building import build_trainer
from matchwise.training.corpus.corpus import Corpus, load_corpus
from matchwise.training.derived import data_seed
from matchwise.training.launch import check_launch
from matchwise.training.near_misses import with_near_misses
from matchwise.training.resuming import find_checkpoint, resumes_in
from matchwise.training.source import ModelSource, trained_config
from matchwise.training.trainer import MatchingTrainer

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Beginning:
    """Where a run writes and what it goes on from, once the launch, the folder and the token have been checked."""

    folder: Path
    checkpoint: Path | None
    resumes: bool
    token: str | None

    @classmethod
    def of(cls, settings: Settings) -> Self:
        training = settings.training
        folder = Path(str(training.output_dir))
        if training.process_index != 0:
            logging.getLogger("matchwise").setLevel(logging.ERROR)
        check_launch(training)
        checkpoint = find_checkpoint(training)
        resumes = resumes_in(folder, checkpoint, training)
        check_output_folder(folder, resumes=resumes)
        if not resumes:
            check_room_for_model(folder)
        token = require_token(training.hub_token or settings.model.token) if settings.pushes else None
        return cls(folder, checkpoint, resumes, token)

    def destination(self, settings: Settings) -> Destination | None:
        is_mine = settings.pushes and settings.training.process_index == 0
        return Destination.of_run(settings.training, self.token) if is_mine else None


def run(settings: Settings) -> tuple[dict[str, float], str]:
    """Train, evaluate and predict, as far as the settings ask. Returns the results, and a summary in words."""
    beginning, training = Beginning.of(settings), settings.training
    folder, trained = beginning.folder, trained_config(settings.model, settings.method.name)
    scheme = None if trained is None else LabelScheme(label_names(trained))
    corpus = load_corpus(settings.data, training, scheme, settings.model)
    language = corpus.language(settings.data.language or (trained.language if trained and not corpus.train else None))
    source, corpus = prepare(settings, trained, corpus, language)
    trainer = build_trainer(settings, source, corpus, beginning.checkpoint)
    destination = beginning.destination(settings)
    results = train_model(trainer, corpus, beginning.checkpoint)
    if not training.should_save:
        return results, ""

    folder.mkdir(parents=True, exist_ok=True)
    finishing.keep_pairs(corpus, source, folder)
    engine = _saved_engine(settings, source, trainer, folder if corpus.train else None)
    if corpus.train:
        engine = finishing.calibrate(engine, corpus.dev, settings, folder)
    if corpus.test:
        results |= finishing.predict_test(engine, corpus.test, folder)
    if corpus.train:
        notes = finishing.run_notes(settings, source, corpus, results, engine.calibration)
        repo_id = destination.repo_id if destination else None
        write_card(folder, repo_id, trainer.model.config, trainer.processing_class, training, notes)
    write_results(folder, results)
    if destination is not None:
        destination.upload(folder)
    return results, finishing.summary(folder, results, engine.calibration)


def train_model(trainer: MatchingTrainer, corpus: Corpus, checkpoint: Path | None) -> dict[str, float]:
    """The part of a run that every process takes part in."""
    results: dict[str, float] = {}
    if corpus.train:
        results |= trainer.train(str(checkpoint) if checkpoint else None).metrics | {"train_samples": len(corpus.train)}
        # Under ZeRO-3 a parameter is empty, and this process's share of it is in ds_tensor.
        if not all(getattr(weight, "ds_tensor", weight).isfinite().all() for weight in trainer.model.parameters()):
            raise MatchwiseError("Training diverged: the weights are no longer finite. Lower --learning_rate.")
        trainer.save_model()
        trainer.save_state()
    if corpus.dev:
        results |= trainer.evaluate() | {"eval_samples": len(corpus.dev)}
    # The others would only wait, for longer than their time-out on a large test file.
    trainer.accelerator.end_training()
    return results


def prepare(
    settings: Settings, trained: MatchingConfig | None, corpus: Corpus, language: str
) -> tuple[ModelSource, Corpus]:
    """The pairs as the method trains on them."""
    if corpus.dev_is_held_out:
        check_room_for_held_out(Path(str(settings.training.output_dir)))
    if not settings.method.extra_columns():
        # Not where other columns quote the texts, as keywords do.
        corpus = corpus.cleaned()
    elif settings.data.near_misses:
        raise MatchwiseError("Near misses have no keyword columns. Leave out --near_misses or --keywords columns.")
    corpus = with_near_misses(corpus, settings.data, language, data_seed(settings.training))
    if (embedder := settings.calibration.search_embedder) not in (None, "none"):
        # Loaded now, so that a wrong name does not cost the run.
        Embedder.load(str(embedder), "cpu")
    source = ModelSource(settings.model, trained, corpus.scheme, language)
    for measured in filter(None, (corpus.dev, corpus.test)):
        warn_if_trained_on(Path(source.name), measured)
    return source, corpus


def _saved_engine(settings: Settings, source: ModelSource, trainer: MatchingTrainer, folder: Path | None) -> Engine:
    """Loaded again, so that the figures are those of the checkpoint that users get."""
    options = {} if folder else settings.model.hub_options()
    options.pop("trust_remote_code", None)
    options["max_length"] = trainer.processing_class.model_max_length
    return load_engine(str(folder or source.name), device=settings.training.device, **options)
