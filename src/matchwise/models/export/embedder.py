"""Turns a sentence-transformers model into a graph from tokens to a text's vector."""

import gc
import hashlib
import logging
import random
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from matchwise.errors import MatchwiseError
from matchwise.matcher.agreement import in_unlike_batches, longest_text
from matchwise.modeling.text_bounds import bounded
from matchwise.models.batches import Batch, padded
from matchwise.models.embedders import Embedder
from matchwise.models.export.graph import UntraceableError, Vectors
from matchwise.models.export.writing import Target, follow_the_umask, write_graph
from matchwise.models.manifest import Manifest

logger = logging.getLogger(__name__)

_TEXTS_TO_CHECK = 100
_TEXTS_FOR_SCALES = 128
# Distances between vectors of length 1. At 0.3 their cosine is 0.955.
_EXACT, _INT8_MEAN, _INT8_LARGEST = 1e-3, 0.3, 0.6


def require_a_graph(source: Embedder) -> None:
    """Refuses what can be told without tracing."""
    if source.is_exported:
        raise MatchwiseError(f"The embedder {source.name!r} is an export already. Give the one that it was made from.")
    encoder: Any = source.encoder
    is_plain = source.tokenizer is not None and source.tokenizer.is_fast and source.tokenizer.padding_side == "right"
    if not (is_plain and hasattr(encoder.model[0], "auto_model")):
        raise UntraceableError(
            f"{source.name} is not a transformer with a fast tokenizer that pads on the right, so it has no graph. "
            "Use it with torch, or choose another embedder."
        )


def export_embedder(source: Embedder, folder: Path, target: Target, given: Sequence[str]) -> None:
    """Into a new folder. It is checked on the texts, which also set OpenVINO's int8 scales."""
    require_a_graph(source)
    encoder: Any = source.encoder
    model, tokenizer, limit = encoder.model, source.tokenizer, source.max_length or 0
    texts = random.Random(0).sample(list(given), len(given))
    prompt = model.prompts.get(model.default_prompt_name) or ""

    def batch_of(part: Sequence[str]) -> Batch:
        read = [prompt + text for text in bounded(tokenizer, part, limit)]
        return padded(tokenizer, tokenizer(read, truncation=True, max_length=limit), range(len(part)))

    # Three texts of unlike lengths, since the exporter takes a size of 1, or two equal sizes, for a rule.
    example = batch_of(["a", "a b", "a b c d e"])
    module = Vectors(model, list(example), model.preprocess(["a"], prompt=prompt or None).get("prompt_length", 0))
    logger.info("Tracing the embedder %s.", source.name)
    folder.mkdir(parents=True)
    samples = [batch_of([text]) for text in texts[-_TEXTS_FOR_SCALES:]]
    manifest = replace(write_graph(module, example, samples, folder, target, limit), width=source.width, prompt=prompt)
    replace(manifest, fingerprint=_fingerprint(manifest, folder)).save(folder)
    tokenizer.save_pretrained(folder)
    follow_the_umask(folder)
    _check(source, folder, target, ["?", longest_text(texts, 2 * limit), *texts[:_TEXTS_TO_CHECK]])


def _fingerprint(manifest: Manifest, folder: Path) -> str:
    digest = hashlib.blake2b(repr(manifest).encode(), digest_size=12)
    for name in manifest.files:
        with (folder / name).open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _check(source: Embedder, folder: Path, target: Target, texts: Sequence[str]) -> None:
    found = in_unlike_batches(Embedder.load(source.name, folder=folder).embed, texts)
    # Windows neither renames nor removes a folder whose files are mapped.
    gc.collect()
    distances = np.linalg.norm(found - source.embed(texts), axis=1)
    mean, largest = (_INT8_MEAN, _INT8_LARGEST) if target.int8 else (_EXACT, _EXACT)
    if distances.mean() > mean or distances.max() > largest:
        advice = "Try the other format, or no --int8" if target.int8 else "Use this embedder with torch"
        raise MatchwiseError(
            f"The export of {source.name} disagrees with its source: its vectors lie {distances.mean():.2g} away on "
            f"average and {distances.max():.2g} at most. Nothing was written. {advice}."
        )
