"""`Matcher`: the public face of an engine."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from matchwise.calibration.thresholds import Targets
from matchwise.errors import MatchwiseError
from matchwise.matcher import inputs
from matchwise.matcher.calibrate import calibrate
from matchwise.matcher.engine import Engine, Order
from matchwise.matcher.explanation import Explanation, Extractor
from matchwise.matcher.folders import save_whole
from matchwise.matcher.inputs import Pairs
from matchwise.matcher.loading import engine_of, load_engine
from matchwise.matcher.notices import Notices, judge_aloud
from matchwise.matcher.search import Searcher, dedupe
from matchwise.models.embedders import EmbedderChoice
from matchwise.results import GroupMember, Prediction, SearchResult

if TYPE_CHECKING:
    import torch
    from transformers import PreTrainedModel, PreTrainedTokenizerBase


class Matcher:
    """Says whether two texts match, and why. Build one with `from_pretrained`. Threads may share one."""

    def __init__(
        self,
        model: "PreTrainedModel | Engine",
        tokenizer: "PreTrainedTokenizerBase | None" = None,
        *,
        order: Order = "canonical",
    ) -> None:
        if not isinstance(model, Engine):
            if tokenizer is None:
                raise MatchwiseError("Pass the model's tokenizer too, as in Matcher(model, tokenizer).")
            model = engine_of(model, tokenizer, order)
        self._engine, self._notices, self._searcher = model, Notices(model), Searcher()

    @classmethod
    def from_pretrained(
        cls,
        name_or_path: str | os.PathLike[str],
        *,
        order: Order = "canonical",
        calibrated: bool = True,
        device: "str | torch.device | None" = None,
        dtype: "str | torch.dtype | None" = None,
        revision: str | None = None,
        token: str | bool | None = None,
        cache_dir: str | os.PathLike[str] | None = None,
        threshold: float | None = None,
    ) -> Self:
        """Load a ready matcher, a matchwise model, an export, or a stock classifier.

        Args:
            name_or_path: `"ready-en"` or `"ready-zh"`, either with `-fast`, a folder, or a model id on the Hub.
            order: Unless the model is directed, `"canonical"` puts each pair in a fixed order, so that swapping its
                texts changes nothing, and `"average"` scores both orders. `"given"` scores it as it comes.
            calibrated: Apply the checkpoint's calibration. With `False` and the given order, texts reach the model
                untouched, and the scores are those of its `forward`.
            device: By default the GPU where there is one, else the CPU.
            dtype: By default `"float16"` on CUDA, and `"float32"` elsewhere.
            revision: The branch, tag or commit on the Hub. `token` and `cache_dir` are transformers', too.
            threshold: The lowest score of a `match`, in place of the calibration's.
        """
        options: dict[str, Any] = {"revision": revision, "token": token, "cache_dir": cache_dir, "device": device}
        name = os.fspath(name_or_path)
        engine = load_engine(name, order=order, calibrated=calibrated, threshold=threshold, dtype=dtype, **options)
        # With every argument, since a subclass's constructor may require them.
        return cls(engine, engine.main_model.tokenizer if engine.main_model else None, order=order)

    def save_pretrained(self, folder: str | os.PathLike[str]) -> None:
        """Write the whole matcher to a new or empty folder, from which it loads with no network.

        Its cross-encoder stands at the top, with any adapter merged, so that transformers loads that too. `order` and
        `threshold` are options of loading, and are not saved. The weights keep their `dtype`, so on CUDA, load with
        `dtype="float32"` to save them whole.
        """
        save_whole(self._engine, Path(folder).expanduser())

    def score(self, pairs: Pairs) -> NDArray[np.float32]:
        """Each pair's probability of the last label, the best match.

        A pair is two strings, or a row with `text_a` and `text_b`, as `read_pairs` gives. In a pandas
        `DataFrame` the two columns are found as in a file.
        """
        return judge_aloud(self._engine, inputs.checked_pairs(pairs)).probabilities[:, -1].astype(np.float32)

    def predict(self, pairs: Pairs) -> list[Prediction]:
        """Each pair's `score`, `prediction`, `decision`, and whether it was `truncated` or partly `unread`."""
        checked = inputs.checked_pairs(pairs)
        self._notices.about_pairs()
        return judge_aloud(self._engine, checked).predictions()

    def explain(self, text_a: str, text_b: str, *, extractor: Extractor | None = None) -> Explanation:
        """The prediction, with what differs between the texts and the model's evidence. Spans index these two strings.

        Args:
            extractor: For a DC-Match model that was trained on keywords of your own: a `KeywordExtractor`, or any
                function from a text to its keywords' character spans. It gets the texts as they are given here.
        """
        engine, pairs = self._engine, inputs.checked_pairs([(text_a, text_b)])
        # Where the thresholds come from matters for a file of pairs, and is noise beside one.
        self._notices.about_pairs()
        return engine.with_search_score(engine.explain(pairs[0], judge_aloud(engine, pairs), extractor=extractor))

    def search(
        self,
        queries: Iterable[str],
        entries: Iterable[str],
        *,
        top_k: int = 1,
        candidates: int = 10,
        embedder: EmbedderChoice | None = None,
    ) -> list[SearchResult]:
        """For each query in turn, its `top_k` best entries.

        Args:
            candidates: How many of the entries nearest to a query the matcher verifies.
            embedder: A sentence-transformers model's name, or any object whose `encode(texts)` gives vectors. By
                default the one that the calibration was fitted with, or else the language's.
        """
        asked = inputs.checked_texts(queries, "queries", "Query")
        listed = inputs.checked_texts(entries, "entries", "Entry")
        counts = inputs.checked_count(top_k, "top_k"), inputs.checked_count(candidates, "candidates")
        return self._searcher.search(self._engine, self._notices, asked, listed, embedder, *counts)

    def dedupe(
        self, texts: Iterable[str], *, candidates: int = 5, embedder: EmbedderChoice | None = None
    ) -> list[GroupMember]:
        """Each text with its `group`: the row of a representative that `predict` calls its `match`, or its own.

        `candidates` and `embedder` are as in `search`.
        """
        listed, count = inputs.checked_texts(texts, "texts", "Text"), inputs.checked_count(candidates, "candidates")
        return dedupe(self._engine, self._notices, listed, embedder, count).members

    def calibrate(
        self,
        pairs: Iterable[Mapping[str, Any] | tuple[str, str, int]],
        *,
        target_precision: float | None = None,
        embedder: EmbedderChoice | None = None,
        search_embedder: EmbedderChoice | None = None,
        save_to: str | os.PathLike[str] | None = None,
        save_embedder: bool = False,
        entailment: str | None = None,
        match_precision: float | None = None,
        no_match_precision: float | None = None,
    ) -> None:
        """Fit the probabilities and the decisions to labelled pairs that the model was not trained on.

        Args:
            pairs: Rows as `read_pairs` gives them, or `(text_a, text_b, label)`.
            target_precision: What `match` and `no_match` must each reach, by a one-sided 95% bound, or else never
                be said. With none they aim at 0.9, and a threshold that the pairs cannot vouch for is estimated.
            embedder: Combine every score with this sentence-transformers model's cosine. In a ready matcher it takes
                the place of the one that it came with.
            search_embedder: Do so only in `search`. By default that is the present calibration's embedder, or the
                language's. `"none"` fits none.
            save_to: The model's folder, to keep the calibration for the next load. For a ready matcher, a new folder.
            save_embedder: Keep a copy of the embedder there too, so that the folder needs no network.
            entailment: For a ready matcher, an NLI model to use in the place of its own, or `"none"`.
            match_precision: The target of `match` alone. `no_match_precision` is that of `no_match`.
        """
        targets, keeping = Targets.of(target_precision, match_precision, no_match_precision), (save_to, save_embedder)
        engine = calibrate(self._engine, pairs, targets, embedder, search_embedder, *keeping, entailment)
        self._engine, self._notices = engine, Notices(engine, is_just_fitted=True)
