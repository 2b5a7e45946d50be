"""What a run keeps of its pairs, so that a later calibration or evaluation can avoid those that it trained on."""

import hashlib
import logging
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from matchwise.data.cleaning import clean
from matchwise.data.messages import counted
from matchwise.data.output import write_table
from matchwise.data.pairs import PairFile

logger = logging.getLogger(__name__)

HELD_OUT_FILE = "held_out_pairs.csv"
TRAINED_ON_FILE = "training_pair_hashes.npy"


def save_held_out(folder: Path, pairs: PairFile, label_names: tuple[str, ...]) -> None:
    rows = ((a, b, label_names[label]) for a, b, label in pairs.triples())
    write_table(folder / HELD_OUT_FILE, ("text_a", "text_b", "label"), rows)


def save_trained_on(folder: Path, pairs: PairFile) -> None:
    np.save(folder / TRAINED_ON_FILE, np.unique(_hashes(pairs)))


def warn_if_trained_on(folder: Path, pairs: PairFile) -> None:
    """A model from the Hub, an export, or one trained in Python has no record to compare with."""
    if not (path := folder / TRAINED_ON_FILE).is_file():
        return
    try:
        seen = int(np.isin(_hashes(pairs), np.load(path)).sum())
    except (OSError, ValueError, EOFError) as error:
        logger.warning("%s cannot be read (%s), so nothing shows whether these pairs were trained on.", path, error)
        return
    if seen:
        held_out = folder / HELD_OUT_FILE
        logger.warning(
            "%s: the model was trained on %s of these %d, so it looks surer and better than it is. Use %s.",
            *(pairs.name, counted(seen, "pair"), len(pairs), held_out if held_out.is_file() else "other pairs"),
        )


def _hashes(pairs: PairFile) -> NDArray[np.uint64]:
    """The same in either order, and however the texts are spaced."""
    joined = ("\n".join(sorted(map(clean, pair))) for pair in zip(pairs.text_a, pairs.text_b, strict=True))
    digests = (hashlib.blake2b(text.encode(), digest_size=8).digest() for text in joined)
    return np.frombuffer(b"".join(digests), dtype="<u8")
