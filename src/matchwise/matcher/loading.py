"""Loads a recipe's signals into an engine. Only this file asks what kind of model a matcher has."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from os.path import lexists
from pathlib import Path
from typing import Any, Self, get_args

from matchwise._modeling.errors import lacking
from matchwise.calibration.thresholds import AT_EVEN_ODDS
from matchwise.errors import MatchwiseError
from matchwise.matcher.engine import Engine, Order
from matchwise.matcher.explanation import Evidence
from matchwise.matcher.inputs import checked_threshold
from matchwise.matcher.recipe import (
    CALIBRATION_FILE,
    COSINE,
    DIFFERENCES,
    ENTAILMENT,
    FIT_AGAIN,
    MODEL,
    ONE_CROSS_ENCODER,
    RECIPE_FILE,
    SHIPPED,
    Recipe,
    Source,
    load_calibration,
)
from matchwise.matcher.signals import Classifier, Cosine, Differences, Entailment, Signal
from matchwise.models.cross_encoder import CrossEncoder, open_cross_encoder
from matchwise.models.embedders import Embedder, EmbedderChoice, Encoder, resolved, saved_folder
from matchwise.models.graphs import Graph
from matchwise.models.hub import fetch
from matchwise.storage.formats import DamagedFileError
from matchwise.tables.cells import spelling, two_class_id
from matchwise.threads import Lock

logger = logging.getLogger(__name__)

# Half of what most NLI models take. Reading a pair in both directions then stays under a second on a CPU.
_MOST_ENTAILMENT_TOKENS = 256
_NLI_LABELS = {
    "entailment": ("entail", "蕴含", "蕴涵"),
    "contradiction": ("contra", "矛盾"),
    "neutral": ("neutral", "中立"),
}
_NAMED_BY_THE_CALIBRATION = " The calibration names it; `matchwise calibrate` fits another."
# What a label's name says, from the worst match to the best.
_NO_MATCH, _NEUTRAL, _UNKNOWN, _MATCH = range(4)


def load_engine(name: str, *, calibrated: bool = True, threshold: float | None = None, **options: Any) -> Engine:
    """The arguments are those of `Matcher.from_pretrained`, and `max_length`."""
    threshold, loader = checked_threshold(threshold), Loader.open(name, **options)
    engine, path = replace(loader.engine(loader.recipe), threshold=threshold), loader.folder / CALIBRATION_FILE
    if not calibrated:
        # The raw scores of several signals are those of the weights from before any `calibrate`.
        prior, _ = loader.recipe.load_prior(loader.folder)
        raw = replace(prior, thresholds=AT_EVEN_ODDS) if prior and set(prior.weights) <= set(engine.signals) else None
        return replace(engine, calibration=raw, is_raw=True)
    # A link that leads nowhere is a damaged file.
    if not lexists(path) and loader.recipe.prior is None:
        return engine
    calibration, added = load_calibration(path)
    signals = {name: loader.signal(name, source) for name, source in added.items() if name not in engine.signals}
    engine = replace(engine, signals={**engine.signals, **signals}, calibration=calibration)
    for fitted in filter(None, (calibration, calibration.search)):
        if lacked := sorted((fitted.weights.keys() or {MODEL}) - engine.signals.keys()):
            fault = f"it weighs {lacked[0]!r}, which this matcher does not measure"
        elif not fitted.weights and (loader.recipe.prior or len(fitted.biases) != len(engine.labels)):
            fault = "it is another model's"
        else:
            continue
        raise DamagedFileError(f"{path} is damaged ({fault}). {FIT_AGAIN}.")
    return engine


def model_folder(name: str, **hub_options: Any) -> Path:
    """Where a matcher keeps its cross-encoder, or that model's adapter, with a config.json."""
    loader = Loader.open(name, **hub_options)
    if MODEL not in loader.recipe.signals:
        raise MatchwiseError(f"{name} has no cross-encoder: it weighs {loader.recipe.in_words()}. Name one that has.")
    return loader.folder_of(MODEL, loader.recipe.signals[MODEL])


def load_model(name: str, **hub_options: Any) -> tuple[Any, Any]:
    """A matcher's cross-encoder and tokenizer, to be trained further: in fp32, and with any adapter merged."""
    # Imported here, since an export runs without torch.
    from matchwise.models.torch_classifier import load_classifier

    return load_classifier(model_folder(name, **hub_options), **hub_options)


def engine_of(model: Any, tokenizer: Any, order: Order) -> Engine:
    """The engine of a model that the user has loaded, with no calibration."""
    # Imported here, since an export runs without torch.
    from matchwise.models.torch_classifier import torch_cross_encoder

    name = model.name_or_path or ""
    loader = Loader(name, Path(name).absolute(), ONE_CROSS_ENCODER, order, model.device)
    return loader.engine(ONE_CROSS_ENCODER, {MODEL: _classifier(torch_cross_encoder(model, tokenizer), order)})


@dataclass(frozen=True)
class Loader:
    """Loads the models of the matcher `name`, whose `recipe` and copies of models are in `folder`."""

    name: str
    folder: Path
    recipe: Recipe
    order: Order = "canonical"
    device: Any = None
    dtype: Any = None
    max_length: int | None = None
    hub_options: Mapping[str, Any] = field(default_factory=dict)
    _embedders: dict[Source | None, Embedder] = field(default_factory=dict)
    _lock: Lock = field(default_factory=Lock)

    def __post_init__(self) -> None:
        if self.order not in get_args(Order):
            raise MatchwiseError(f"order is {self.order!r}. Choose 'canonical', 'average' or 'given'.")

    @classmethod
    def open(cls, name: str, *, revision: str | None = None, **options: Any) -> Self:
        """Finds the folder and reads its recipe. `options` are `token`, `cache_dir` and the optional fields."""
        hub_options = {option: options.pop(option, None) for option in ("token", "cache_dir")}
        is_shipped = name in SHIPPED and not Path(name).is_dir()
        # A branch is followed, since whoever pushes a new calibration expects it to be used.
        place = str(SHIPPED[name]) if is_shipped else name
        folder = fetch(place, revision, optional=[CALIBRATION_FILE], follow=True, **hub_options)
        # Absolute, since an embedder is loaded later, perhaps from another working folder.
        return cls(name, folder.absolute(), Recipe.load(folder), hub_options=hub_options, **options)

    def engine(self, recipe: Recipe, loaded: Mapping[str, Signal] | None = None) -> Engine:
        """An engine with no calibration. Of the recipe's signals, it loads those that are not `loaded` yet."""
        loaded = loaded or {}
        signals = {name: loaded.get(name) or self.signal(name, source) for name, source in recipe.signals.items()}
        # An embedder that every score needs is loaded now, so that a wrong name is reported at once.
        embedder = cosine.embedder() if isinstance(cosine := signals.get(COSINE), Cosine) else None
        engine = Engine(self, recipe, signals, recipe.language, embedder)
        if not isinstance(classifier := signals.get(MODEL), Classifier):
            return engine
        model = classifier.model
        names = [model.labels[label] for label in classifier.label_order]
        return replace(
            engine,
            language=recipe.language or model.language,
            main_model=model,
            labels=tuple(names) if len(names) > 1 else engine.labels,
            is_directed=_is_directed(model),
            needs_calibration=_is_regression(model) or len(signals) > 1,
            trained_languages=tuple(getattr(model.config, "languages", None) or ()),
            evidence=_evidence_of(model),
        )

    def signal(self, name: str, source: Source) -> Signal:
        if name not in SIGNALS:
            known = ", ".join(SIGNALS)
            raise MatchwiseError(f"{self.folder / RECIPE_FILE} names the signal {name!r}. Choose from {known}.")
        return SIGNALS[name](self, source)

    def folder_of(self, signal: str, source: Source) -> Path:
        """Where the cross-encoder of a signal is. It is downloaded if need be."""
        if not source.is_copied:
            return fetch(source.name, source.revision, **self.hub_options) if source.name else self.folder
        if (self.folder / signal).is_dir():
            return self.folder / signal
        # A whole model stands at the top, where transformers looks for it.
        if signal == MODEL and (self.folder / "config.json").is_file():
            return self.folder
        raise MatchwiseError(f"{self.folder} lacks its folder {signal}. Copy the whole model again.")

    def cosine(self, given: Source | EmbedderChoice) -> Cosine:
        """The cosine of a recipe's embedder, or of one that the user names or passes."""
        if isinstance(given, Source):
            hint = "" if COSINE in self.recipe.signals else _NAMED_BY_THE_CALIBRATION
            return Cosine(given.name, given, partial(self._shared_embedder, given, hint))
        if isinstance(choice := resolved(given), str):
            return Cosine(choice, Source(choice), partial(self._shared_embedder, Source(choice)))
        return Cosine(choice, None, partial(self._users_embedder, choice))

    def load_embedder(self, source: Source) -> Embedder:
        """A copy in the matcher's folder comes before any other of its name."""
        if self.name and (copy := saved_folder(self.folder, source.name)).is_dir():
            if Path(source.name).is_dir():
                logger.info("The embedder is the model's copy of %s. Remove %s to use the original.", source.name, copy)
            return Embedder.load(source.name, self.device, copy)
        if source.is_copied:
            raise lacking(self.folder, saved_folder(Path(), source.name).as_posix())
        options = {"revision": source.revision, **self.hub_options}
        return Embedder.load(source.name, self.device, query_prompt=source.query_prompt, **options)

    def _shared_embedder(self, source: Source, hint: str = "") -> Embedder:
        """Loads each embedder once. `hint` ends the message of a failure."""
        with self._lock:
            try:
                self._embedders[source] = self._embedders.get(source) or self.load_embedder(source)
            except MatchwiseError as error:
                raise MatchwiseError(f"{error}{hint}") from error
            return self._embedders[source]

    def _users_embedder(self, encoder: Encoder) -> Embedder:
        """Only the latest of the user's objects is kept alive."""
        with self._lock:
            if None not in self._embedders or self._embedders[None].encoder is not encoder:
                self._embedders[None] = Embedder(encoder, type(encoder).__name__)
            return self._embedders[None]


def _load_classifier(loader: Loader, source: Source) -> Classifier:
    folder = loader.folder_of(MODEL, source)
    model = open_cross_encoder(folder, loader.device, loader.dtype, loader.max_length, **loader.hub_options)
    return _classifier(model, loader.order)


def _load_entailment(loader: Loader, source: Source) -> Entailment:
    model = open_cross_encoder(loader.folder_of(ENTAILMENT, source), loader.device, loader.dtype)
    classes = {meaning: label for label, meaning in enumerate(map(_nli_meaning, model.labels))}
    if "entailment" not in classes or len(model.labels) < 2:
        raise MatchwiseError(
            f"The labels of {source.name!r} are {', '.join(model.labels)}, and none is entailment. Name an NLI model, "
            "or put its labels' names under id2label in its config.json."
        )
    model = CrossEncoder(model.backend, model.tokenizer, model.config, min(model.max_length, _MOST_ENTAILMENT_TOKENS))
    return Entailment(model, {name: classes[name] for name in ("entailment", "contradiction") if name in classes})


# Every signal that a recipe may name, with the function that loads it.
SIGNALS: dict[str, Callable[[Loader, Source], Signal]] = {
    MODEL: _load_classifier,
    COSINE: Loader.cosine,
    ENTAILMENT: _load_entailment,
    DIFFERENCES: lambda loader, source: Differences(),
}


def _classifier(model: CrossEncoder, order: Order) -> Classifier:
    if order == "average" and _is_directed(model):
        raise MatchwiseError("The model is directed, so its two orders cannot be averaged. Leave the order out.")
    # A config that says whether it is directed comes from matchwise, and has its labels in order.
    labels = list(range(len(model.labels))) if hasattr(model.config, "directed") else _label_order(model.labels)
    return Classifier(model, labels, order == "average")


def _label_order(names: tuple[str, ...]) -> list[int]:
    """A stock classifier's label ids, with the match last. Its names may be alphabetical, or those of NLI."""
    ranks = [_UNKNOWN if name.isdigit() and len(names) > 2 else _rank_of(name) for name in names]
    if len(names) == 1 or not (ranks[-1] < _UNKNOWN or ranks == [_MATCH, _UNKNOWN]):
        return list(range(len(names)))
    if max(ranks) < _UNKNOWN or ranks.count(max(ranks)) > 1:
        raise MatchwiseError(
            f"The model's labels are {', '.join(names)}. The last is not a match, and it is not clear which is. Under "
            "id2label in its config.json, call that label `match`, and give the others names such as `partly`."
        )
    order = sorted(range(len(names)), key=ranks.__getitem__)
    message = "The model's last label is not the match, so its labels are reordered. Here their ids are %s."
    logger.warning(message, ", ".join(f"{place} for {names[label]}" for place, label in enumerate(order)))
    return order


def _rank_of(name: str) -> int:
    meaning = _nli_meaning(name) or two_class_id(spelling(name))
    return {"entailment": _MATCH, 1: _MATCH, "neutral": _NEUTRAL, None: _UNKNOWN}.get(meaning, _NO_MATCH)


def _nli_meaning(name: str) -> str | None:
    return next((meaning for meaning, starts in _NLI_LABELS.items() if name.lower().startswith(starts)), None)


def _is_directed(model: CrossEncoder) -> bool:
    return getattr(model.config, "directed", len(model.labels) > 2)


def _is_regression(model: CrossEncoder) -> bool:
    """Whether its one output is a grade on some scale, such as STS-B's 0 to 5, and not the log-odds of a match."""
    task = f"{getattr(model.config, 'problem_type', '')} {getattr(model.config, 'finetuning_task', '')}".lower()
    return len(model.labels) == 1 and ("regression" in task or "sts" in task)


def _evidence_of(model: CrossEncoder) -> Evidence:
    if isinstance(model.backend, Graph):
        return Evidence("An export holds only what scoring needs. The model that it was made from may explain more.")
    # Imported here, since an export runs without torch.
    from matchwise.matcher.evidence import DASAEvidence, DCMatchEvidence

    if evidence := {"dcmatch": DCMatchEvidence, "dasa": DASAEvidence}.get(model.config.model_type):
        return evidence(model)
    return Evidence("This is a plain classifier, which shows nothing of its workings. DC-Match and DASA models do.")
