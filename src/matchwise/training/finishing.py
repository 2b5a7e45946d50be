"""What the main process does once training is over: it calibrates, tests, and gathers what the card says."""

import logging
import shlex
from pathlib import Path

import numpy as np

from matchwise.calibration.fitting import can_calibrate
from matchwise.calibration.rules import Calibration
from matchwise.evaluation.metrics import classification_metrics
from matchwise.matcher import calibrating
from matchwise.matcher.engine import Engine
from matchwise.matcher.notices import Notices, judge_aloud
from matchwise.matcher.result_files import write_predictions
from matchwise.tables.pairs import PairFile
from matchwise.tables.run_pairs import save_held_out, save_trained_on
from matchwise.training.arguments import Settings
from matchwise.training.artifacts.card import RunNotes
from matchwise.training.artifacts.output_folder import PREDICTIONS_FILE
from matchwise.training.corpus.corpus import Corpus
from matchwise.training.source import ModelSource

logger = logging.getLogger(__name__)


def keep_pairs(corpus: Corpus, source: ModelSource, folder: Path) -> None:
    if corpus.train:
        save_trained_on(folder, corpus.train, Path(source.name))
    if corpus.train and corpus.dev and corpus.dev_is_held_out:
        save_held_out(folder, corpus.dev, corpus.scheme.names)


def calibrate(engine: Engine, dev: PairFile | None, settings: Settings, folder: Path) -> Engine:
    flags = settings.calibration
    if not flags.calibrate:
        return engine
    if dev is None or not can_calibrate(np.array(dev.labels), len(engine.traits.labels)):
        logger.warning("With no dev pairs of both kinds, the model is not calibrated. `matchwise calibrate` does that.")
        return engine
    return calibrating.calibrate(engine, dev.triples(), flags.targets(), None, flags.search_embedder, folder)


def predict_test(engine: Engine, test: PairFile, folder: Path) -> dict[str, float]:
    predictions = judge_aloud(engine, list(zip(test.text_a, test.text_b, strict=True))).predictions()
    if engine.calibration is None:
        Notices(engine).about_pairs()
    write_predictions(folder / PREDICTIONS_FILE, test, predictions)
    results: dict[str, float] = {"test_samples": len(test)}
    scored = [
        (found.prediction, label) for found, label in zip(predictions, test.labels, strict=True) if label is not None
    ]
    if scored:
        found, labels = zip(*scored, strict=True)
        metrics = classification_metrics(found, labels, len(engine.traits.labels))
        results |= {f"test_{name}": value for name, value in metrics.items()}
    return results


def summary(folder: Path, results: dict[str, float], calibration: Calibration | None, *more: str) -> str:
    sentences = [f"The run is in {folder}.", *more]
    for part, name in (("eval", "validation"), ("test", "test")):
        if f"{part}_accuracy" in results:
            sentences.append(f"Its accuracy on the {name} pairs is {results[f'{part}_accuracy']:.1%}.")
    blocks = [" ".join(sentences), *([calibration.as_table(), calibration.in_words()] if calibration else [])]
    if any(name.startswith("train_") for name in results):
        blocks.append(f"To score new pairs, run: {shlex.join(['matchwise', 'predict', str(folder), 'FILE'])}")
    return "\n\n".join(blocks)


def run_notes(
    settings: Settings, source: ModelSource, corpus: Corpus, results: dict[str, float], calibration: Calibration | None
) -> RunNotes:
    parts = {"train": corpus.train, "validation": corpus.dev, "test": corpus.test}
    hub_data = settings.data.hub_data()

    def public_name(pairs: PairFile) -> str:
        is_on_hub = hub_data and pairs.name in corpus.hub_splits.values() and not Path(hub_data.name).exists()
        return pairs.name if is_on_hub else Path(pairs.name).name

    given = {
        "lora_rank": settings.model.lora_rank,
        "near misses among the training pairs": corpus.near_misses,
        "mine_negatives": settings.data.mine_negatives,
    }
    limits = {"validation": settings.data.max_eval_samples, "test": settings.data.max_predict_samples}
    whole = [split for split, limit in limits.items() if split in corpus.hub_splits and not limit]
    return RunNotes(
        results=results,
        base_model=source.name,
        hub_data=hub_data,
        whole_splits=whole,
        data={split: (public_name(pairs), len(pairs)) for split, pairs in parts.items() if pairs},
        settings={name: value for name, value in given.items() if value},
        lexicon=settings.method.lexicon_name(source),
        calibration=calibration,
    )
