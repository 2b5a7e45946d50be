"""`Matcher`: the one object through which a program uses a trained model."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from matchwise.data.language import detect_language
from matchwise.errors import MatchwiseError
from matchwise.inference import inputs
from matchwise.inference.calibration import fitting
from matchwise.inference.calibration.rules import CALIBRATION_FILE, Calibration
from matchwise.inference.explain import evidence as explanations
from matchwise.inference.explain.evidence import Extractor
from matchwise.inference.inputs import Pair, Pairs
from matchwise.inference.judging import Judge, Verdicts
from matchwise.inference.loading import ModelFiles, load_export, load_torch, torch_scorer
from matchwise.inference.results import Explanation, GroupMember, Prediction, SearchResult
from matchwise.inference.signals.backends import TorchBackend
from matchwise.inference.signals.classifier import Order, Scorer
from matchwise.lexicons.keywords import stored_extractor
from matchwise.locks import Lock
from matchwise.progress import Advance, progress
from matchwise.retrieval.dedupe import Grouping
from matchwise.retrieval.embedders import DEFAULT_EMBEDDERS, Embedder
from matchwise.retrieval.search import Entries, nothing_found, search

logger = logging.getLogger(__name__)


class Matcher:
    """Says whether two texts match, and why. Build one with `from_pretrained`. Threads may share one."""

    def __init__(
        self, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, *, order: Order = "canonical"
    ) -> None:
        self._start(torch_scorer(model, tokenizer, order), ModelFiles(model.config.name_or_path or "", {}))

    def _start(self, scorer: Scorer, files: ModelFiles) -> None:
        self._scorer, self._files = scorer, files
        self._judge = Judge(None)
        self._lock = Lock()
        self._embedders: dict[str, Embedder] = {}
        self._entries: Entries | None = None
        self._own_extractor: Extractor | None = None

    @classmethod
    def from_pretrained(
        cls,
        name_or_path: str | os.PathLike[str],
        *,
        order: Order = "canonical",
        calibrated: bool = True,
        device: str | torch.device | None = None,
        dtype: str | torch.dtype | None = None,
        revision: str | None = None,
        token: str | bool | None = None,
        cache_dir: str | os.PathLike[str] | None = None,
    ) -> Self:
        """Load a matchwise model, an export, or a stock classifier whose last label is the best match.

        Args:
            name_or_path: A folder, or a model id on the Hub.
            order: Unless the model is directed, `"canonical"` puts each pair in a fixed order, so that swapping its
                texts changes nothing, and `"average"` scores both orders. `"given"` scores it as it comes.
            calibrated: Apply the checkpoint's calibration. With `False` and the given order, texts reach the model
                untouched, and the scores are those of its `forward`.
            device: By default the GPU where there is one, else the CPU.
            dtype: By default `"float16"` on CUDA, and `"float32"` elsewhere.
            revision: The branch, tag or commit on the Hub. `token` and `cache_dir` are transformers', too.
        """
        hub_options = {"revision": revision or "main", "token": token, "cache_dir": cache_dir}
        files = ModelFiles(os.fspath(name_or_path), hub_options)
        if export := load_export(files, order, device, dtype):
            matcher = cls.__new__(cls)
            matcher._start(export, files)
        else:
            matcher = cls(*load_torch(files, device, dtype), order=order)
            matcher._files = files
        if not calibrated:
            matcher._judge = Judge(None, warns=False)
        elif path := files.find(CALIBRATION_FILE):
            matcher._judge = Judge(Calibration.load(path, len(matcher._scorer.labels)))
            matcher._scorer.read_as_in_training()
        return matcher

    def score(self, pairs: Pairs) -> NDArray[np.float32]:
        """Each pair's probability of the last label, the best match.

        A pair is two strings, or a row with `text_a` and `text_b`, as `read_pairs` gives.
        """
        return self._with_progress(inputs.checked_pairs(pairs)).probabilities[:, -1].astype(np.float32)

    def predict(self, pairs: Pairs) -> list[Prediction]:
        """Each pair's `score`, `prediction`, `decision`, and whether it was `truncated`."""
        return self._with_progress(inputs.checked_pairs(pairs)).predictions()

    def explain(self, text_a: str, text_b: str, *, extractor: Extractor | None = None) -> Explanation:
        """The prediction, with the model's evidence. Spans index these two strings.

        Args:
            extractor: For a DC-Match model that was trained on keywords of your own: a `KeywordExtractor`, or any
                function from a text to its keywords' character spans. It gets the texts as they are given here.
        """
        (prediction,) = self.predict([(text_a, text_b)])
        return self._explain((text_a, text_b), prediction, extractor)

    def _explain(self, pair: Pair, prediction: Prediction, extractor: Extractor | None = None) -> Explanation:
        plain = Explanation(*pair, **asdict(prediction))
        if self._scorer.config.model_type == "dasa" and isinstance(self._scorer.backend, TorchBackend):
            return explanations.with_lattice(plain, self._scorer)
        if note := explanations.why_no_views(self._scorer, has_extractor=extractor is not None):
            return replace(plain, note=note)
        extractor = explanations.on_texts_as_read(self._scorer, extractor, pair) if extractor else self._extractor()
        if extractor is None:
            return replace(plain, note="This model was trained on keywords of your own. Pass explain() an extractor.")
        return explanations.with_views(plain, self._scorer, extractor)

    def search(
        self,
        queries: Iterable[str],
        entries: Iterable[str],
        *,
        top_k: int = 1,
        candidates: int = 10,
        embedder: str | None = None,
    ) -> list[SearchResult]:
        """For each query in turn, its `top_k` best entries. It needs the `search` extra.

        Args:
            candidates: How many of the entries nearest to a query the matcher verifies.
            embedder: A sentence-transformers model. By default the one that the calibration was fitted with, or else
                the language's.
        """
        asked, listed = (
            inputs.checked_texts(queries, "queries", "Query"),
            inputs.checked_texts(entries, "entries", "Entry"),
        )
        counts = inputs.checked_count(top_k, "top_k"), inputs.checked_count(candidates, "candidates")
        if not asked or not listed:
            return nothing_found(asked)
        judge, proposer = self._judge, self._embedder(embedder, listed)
        with self._lock:
            # A bot asks the same entries again and again.
            if self._entries is None or (self._entries.embedder, self._entries.given) != (proposer, listed):
                self._entries = Entries.embed(listed, proposer)
            known = self._entries

        def verify(pairs: Sequence[Pair], cosines: NDArray[Any], advance: Advance) -> list[Prediction]:
            return judge.for_search(self._scorer.score(pairs, advance), cosines, proposer.name).predictions()

        judge.warn_about_search(proposer.name)
        results = search(asked, known, verify, *counts)
        self._scorer.warn_of_truncation(sum(result.truncated for result in results), len(results))
        return results

    def dedupe(self, texts: Iterable[str], *, candidates: int = 5, embedder: str | None = None) -> list[GroupMember]:
        """Each text with its `group`: the row of a representative that `predict` calls its `match`, or its own.

        `candidates` and `embedder` are as in `search`.
        """
        listed, count = inputs.checked_texts(texts, "texts", "Text"), inputs.checked_count(candidates, "candidates")
        if not listed:
            return []
        proposer = self._embedder(embedder, listed)
        combination = self._judge.combination_with(proposer.name)
        least_cosine = combination.least_cosine if combination else -np.inf
        self._judge.warn_about_pairs()
        grouping = Grouping(lambda pairs: self._verdicts(pairs).predictions(), count, least_cosine)
        members = grouping.run(Entries.embed(listed, proposer))
        self._scorer.warn_of_truncation(sum(member.truncated for member in members), len(members))
        return members

    def calibrate(
        self,
        pairs: Iterable[Mapping[str, Any] | tuple[str, str, int]],
        *,
        target_precision: float = fitting.DEFAULT_TARGET_PRECISION,
        embedder: str | None = None,
        search_embedder: str | None = None,
        save_to: str | os.PathLike[str] | None = None,
    ) -> None:
        """Fit the probabilities and the decisions to labelled pairs that the model was not trained on.

        Args:
            pairs: Rows as `read_pairs` gives them, or `(text_a, text_b, label)`.
            target_precision: What `match` and `no_match` must each reach, by a one-sided 95% bound.
            embedder: Combine every score with this sentence-transformers model's cosine.
            search_embedder: Do so only in `search`. By default that is the present calibration's embedder, or the
                language's where the `search` extra is installed. `"none"` fits none.
            save_to: The model's folder, to keep the calibration for the next load.
        """
        fitting.check_target(target_precision)
        if embedder and search_embedder not in (None, embedder):
            raise MatchwiseError("A calibration has one embedder, and `embedder` serves search too. Give only that.")
        if save_to is not None and not Path(save_to, "config.json").is_file():
            raise MatchwiseError(f"{save_to} is no model's folder. Give the folder that the model is loaded from.")
        classes = len(self._scorer.labels)
        texts, labels = inputs.checked_labelled_pairs(pairs, classes)
        if not fitting.can_calibrate(labels, classes):
            raise MatchwiseError(
                f"Calibration needs pairs of the best match, {classes - 1}, and others. Add both kinds."
            )
        partner = self._partner(embedder or search_embedder, [a for a, _ in texts])

        self._scorer.read_as_in_training()
        with progress(len(texts), "Calibrating") as advance:
            raw = self._scorer.score(texts, advance).log_probabilities
        calibration = fitting.fit_calibration(raw, labels, float(target_precision))
        if partner is not None:
            cosines = partner.cosines(texts)
            settings = calibration.target_precision, partner.name, bool(embedder)
            calibration = replace(calibration, combination=fitting.fit_combination(raw, cosines, labels, *settings))
        if self._judge.pair_embedder and not embedder:
            logger.warning("Pair scores no longer use %s. Name it again to keep that.", self._judge.pair_embedder)
        if save_to is not None:
            calibration.save(save_to)
        self._judge = Judge(calibration, just_fitted=True)

    def _with_progress(self, pairs: Sequence[Pair]) -> Verdicts:
        with progress(len(pairs)) as advance:
            verdicts = self._verdicts(pairs, advance)
        self._scorer.warn_of_truncation(int(verdicts.truncated.sum()), len(pairs))
        return verdicts

    def _verdicts(self, pairs: Sequence[Pair], advance: Advance | None = None) -> Verdicts:
        judge, cosines = self._judge, None
        if judge.pair_embedder is not None:
            cosines = self._embedder(judge.pair_embedder, []).cosines(pairs)
        return judge.for_pairs(self._scorer.score(pairs, advance), cosines)

    def _language(self, texts: Sequence[str]) -> str:
        return self._scorer.language or detect_language(texts)

    def _embedder(self, name: str | None, texts: Sequence[str]) -> Embedder:
        name = name or self._judge.search_embedder or DEFAULT_EMBEDDERS[self._language(texts)]
        # A folder is recorded in the calibration, which is loaded from anywhere.
        name = str(Path(name).resolve()) if Path(name).is_dir() else name
        with self._lock:
            if name not in self._embedders:
                backend = self._scorer.backend
                device = str(backend.model.device) if isinstance(backend, TorchBackend) else "cpu"
                try:
                    self._embedders[name] = Embedder(name, device)
                except MatchwiseError as error:
                    if name != self._judge.search_embedder:
                        raise
                    raise MatchwiseError(
                        f"{error} The calibration names it; `matchwise calibrate` fits another."
                    ) from error
            return self._embedders[name]

    def _partner(self, name: str | None, texts: Sequence[str]) -> Embedder | None:
        """The embedder to fit or compare with. One that nobody asked for may be missing."""
        if name is not None:
            return None if name == "none" else self._embedder(name, texts)
        try:
            return self._embedder(None, texts)
        except MatchwiseError as error:
            logger.warning("Going on without an embedder, which only search and a baseline use. %s", error)
            return None

    def _extractor(self) -> Extractor | None:
        """The one that a DC-Match model was trained with, unless its keywords were the user's own."""
        with self._lock:
            if self._own_extractor is None:
                self._own_extractor = stored_extractor(self._scorer.config, **self._files.hub_options)
            return self._own_extractor
