"""What differs between DC-Match, DASA and a stock classifier when they are used. No other file asks which it has."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from matchwise.matcher.explain.evidence import Evidence
from matchwise.matcher.explain.lattice import Lattice
from matchwise.matcher.explain.views import Views
from matchwise.models.cross_encoder import CrossEncoder


@dataclass(frozen=True)
class Kind:
    """
    Attributes:
        evidence: From the model and its Hub options.
        is_stock: Whether it is one of transformers' own classifiers.
        reads_every_token: Whether its layers read more than the encoder's first state, as no stock head does.
    """

    evidence: Callable[[CrossEncoder, dict[str, Any]], Evidence]
    is_stock: bool = False
    reads_every_token: bool = False


_PLAIN = "This is a plain classifier, which shows nothing of its workings. DC-Match and DASA models do."
_STOCK = Kind(lambda *_: Evidence(_PLAIN), is_stock=True)
_KINDS = {"dcmatch": Kind(Views), "dasa": Kind(lambda model, _: Lattice(model), reads_every_token=True)}


def kind_of(config: Any) -> Kind:
    kind = _KINDS.get(config.model_type, _STOCK)
    return replace(kind, reads_every_token=True) if getattr(config, "own_embeddings", False) else kind
