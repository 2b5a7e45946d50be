"""The config of DASA."""

import math

from .configuration_base import MatchingConfig

# isort: split
# From a local folder, early releases of transformers 5 copy only the files that this one imports directly.
from .errors import MatchwiseError  # noqa: F401

_SIZES = ("width", "num_sememes", "sememe_width", "graph_layers", "attention_heads", "perspectives")


class DASAConfig(MatchingConfig):
    """The settings of `DASAForSequenceMatching`, on top of those of `MatchingConfig`.

    Args:
        width: The width of words, senses and matched tokens.
        num_sememes: The room for sememe ids, at least `DASATokenizer.num_sememes`. The default holds HowNet.
        sememe_width: The width of the sememe embeddings, before they are projected to `width`.
        graph_layers: How many times senses and words update each other.
        graph: How a sense sees its sentence: `"attention"` over the lattice, or an `"lstm"` over its words in order.
        attention_heads: The heads of every attention χ.
        attention_residual: Add χ's query to its output, and normalise.
        perspectives: The number of cosines that compare a token's two readings.
        use_senses: Without senses there are no sememes and no graph layers.
        use_negators: Without negators there is no negator sememe and no Υ.
        dropout: Dropout in the layers above the encoder.
        embedding_dropout: Dropout on the sememe embeddings.
        head_lr_multiplier: `MatchingTrainer` trains all but the encoder at this multiple of the learning rate.
    """

    model_type = "dasa"

    width: int = 128
    num_sememes: int = 4096
    sememe_width: int = 200
    graph_layers: int = 2
    graph: str = "attention"
    attention_heads: int = 1
    attention_residual: bool = False
    perspectives: int = 20
    use_senses: bool = True
    use_negators: bool = True
    dropout: float = 0.1
    embedding_dropout: float = 0.1
    head_lr_multiplier: float = 10.0

    @property
    def reads_every_token(self) -> bool:
        return True

    def _check(self) -> None:
        super()._check()
        for name in _SIZES:
            self._require(name, getattr(self, name) >= 1, "Give 1 or more.")
        for name in ("dropout", "embedding_dropout"):
            self._require(name, 0 <= getattr(self, name) < 1, "Give a rate from 0 to below 1.")
        self._require("head_lr_multiplier", 0 < self.head_lr_multiplier < math.inf, "Give a finite number above 0.")
        divides_width = self.width % self.attention_heads == 0
        self._require("attention_heads", divides_width, f"Give a divisor of width, {self.width}.")
        self._require("graph", self.graph in ("attention", "lstm"), "Choose 'attention' or 'lstm'.")
