"""What a run keeps of its pairs, so that a later calibration or evaluation can avoid those that it trained on."""

import hashlib
import logging
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from matchwise.tables.messages import counted
from matchwise.tables.output import write_table
from matchwise.tables.pairs import PairFile
from matchwise.text.cleaning import clean

logger = logging.getLogger(__name__)

HELD_OUT_FILE = "held_out_pairs.csv"
TRAINED_ON_FILE = "training_pair_hashes.npy"


def save_held_out(folder: Path, pairs: PairFile, label_names: tuple[str, ...]) -> None:
    rows = ((a, b, label_names[label]) for a, b, label in pairs.triples())
    write_table(folder / HELD_OUT_FILE, ("text_a", "text_b", "label"), rows)


def save_trained_on(folder: Path, pairs: PairFile, parent: Path) -> None:
    """`parent` is where the model came from, which may have been trained on pairs of its own."""
    np.save(folder / TRAINED_ON_FILE, np.union1d(_hashes(pairs), _trained_on(parent)))


def warn_if_trained_on(folder: Path, pairs: PairFile) -> None:
    if len(known := _trained_on(folder)) and (seen := int(np.isin(_hashes(pairs), known).sum())):
        logger.warning(
            "%s: %s was trained on %s of these %d, so it looks surer and better than it is. Use other pairs.",
            *(pairs.name, folder, counted(seen, "pair"), len(pairs)),
        )


def _trained_on(folder: Path) -> NDArray[np.uint64]:
    """A model from the Hub, an export, or one trained in Python has no record."""
    if (path := folder / TRAINED_ON_FILE).is_file():
        try:
            return np.load(path)
        except (OSError, ValueError, EOFError) as error:
            logger.warning("%s cannot be read (%s), so nothing shows which pairs were trained on.", path, error)
    return np.empty(0, dtype=np.uint64)


def _hashes(pairs: PairFile) -> NDArray[np.uint64]:
    """The same in either order, and however the texts are spaced."""
    joined = ("\n".join(sorted(map(clean, pair))) for pair in zip(pairs.text_a, pairs.text_b, strict=True))
    digests = (hashlib.blake2b(text.encode(), digest_size=8).digest() for text in joined)
    return np.frombuffer(b"".join(digests), dtype="<u8")
