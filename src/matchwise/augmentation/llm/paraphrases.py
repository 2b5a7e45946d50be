"""`matchwise.augment`."""

from collections.abc import Iterable, Mapping
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

from matchwise.augmentation.llm.backends import open_llm
from matchwise.augmentation.llm.calls import LLM
from matchwise.augmentation.llm.generation import Job
from matchwise.errors import MatchwiseError
from matchwise.tables.augmented import ADDED_COLUMNS, ORIGINAL_STAGE

if TYPE_CHECKING:
    from datasets import Dataset


def augment(
    pairs: Iterable[Mapping[str, Any] | tuple[Any, ...]],
    llm: str | Path | LLM,
    *,
    llm_url: str | None = None,
    embedder: str | None = None,
    prompts: str | Path | Mapping[str, Any] | None = None,
    max_sentences: int | None = None,
) -> "Dataset":
    """Add matching pairs to training data, by DASA's two stages of LLM paraphrases.

    Split dev and test pairs off first: a paraphrase of one of their texts would leak it into training.

    Args:
        pairs: What `read_pairs` returns, rows with the same keys, or tuples of two texts and perhaps a label id.
        llm: A chat model's Hub id or folder, its name on the server at `llm_url`, or any object whose
            `chat(messages)` returns the answer as a string. Only a named model's answers are cached.
        llm_url: An OpenAI-compatible server, whose key is read from `OPENAI_API_KEY`. Without it, a named model
            runs on this machine.
        embedder: The sentence-transformers model of the similarity filter. By default, one for the texts' language.
        prompts: A YAML or JSON file, or a mapping, that replaces some of the prompts.
        max_sentences: Paraphrase only so many distinct sentences, starting with each row's first.

    Returns:
        A dataset of `text_a`, `text_b`, `label`, `source_row` and `stage`. The given pairs come first, with stage 0.
        Each new pair is a text and its paraphrase, with stage 1 or 2, and with the last label: the last class of a
        `ClassLabel` column, or else the highest id in `pairs`, and at least 1.

    Raises:
        MatchwiseError: An argument is wrong, or the LLM cannot be reached. The answers so far stay in the cache.
    """
    if isinstance(pairs, str | Path | Mapping) or not isinstance(pairs, Iterable):
        raise MatchwiseError(f"Got a {type(pairs).__name__} where pairs belong. Pass read_pairs(path), or a list.")
    rows = [_checked_row(pair, position) for position, pair in enumerate(pairs)]
    if not rows:
        raise MatchwiseError("There are no pairs to augment. Pass at least one.")
    job = Job([(text_a, text_b) for text_a, text_b, _ in rows], prompts, max_sentences)
    new_pairs = job.run(open_llm(llm, llm_url), embedder).pairs

    from datasets import ClassLabel, Dataset, Features, Value

    label_type = pairs.features.get("label") if isinstance(pairs, Dataset) else None
    if isinstance(label_type, ClassLabel):
        last_label = label_type.num_classes - 1
    else:
        label_type, last_label = Value("int64"), max(1, *(label or 0 for _, _, label in rows))
    table = [
        *((*row, position, ORIGINAL_STAGE) for position, row in enumerate(rows)),
        *((new.source, new.text, last_label, new.source_row, new.stage) for new in new_pairs),
    ]
    types = {"text_a": Value("string"), "text_b": Value("string"), "label": label_type}
    features = Features(types | {name: Value("int64") for name in ADDED_COLUMNS})
    return Dataset.from_dict(dict(zip(features, map(list, zip(*table, strict=True)), strict=True)), features)


def _checked_row(pair: object, position: int) -> tuple[str, str, int | None]:
    if isinstance(pair, Mapping) and all(name in pair for name in ADDED_COLUMNS):
        raise MatchwiseError("These pairs are augmented already. Pass the original ones: cached answers are reused.")
    cells = [pair.get(name) for name in ("text_a", "text_b", "label")] if isinstance(pair, Mapping) else pair
    if not isinstance(cells, tuple | list) or len(cells) not in (2, 3):
        raise MatchwiseError(f"Pair {position} is {pair!r:.80}. Give (text_a, text_b) or (text_a, text_b, label).")
    text_a, text_b, label = (*cells, None)[:3]
    for name, text in (("text_a", text_a), ("text_b", text_b)):
        if not isinstance(text, str) or not text.strip() or text.encode(errors="replace").decode() != text:
            raise MatchwiseError(f"The {name} of pair {position} is {text!r:.80}. Give valid Unicode, not empty.")
    if label is not None and not isinstance(label, Integral):
        raise MatchwiseError(f"The label of pair {position} is {label!r:.80}. Give an id, as read_pairs does, or None.")
    return str(text_a), str(text_b), None if label is None else int(label)
