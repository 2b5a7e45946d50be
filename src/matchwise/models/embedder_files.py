# ruff: noqa: I001, E501  # FORWARD
# fmt: off
# FORWARD
from matchwise.models.embedders import EMBEDDERS_FOLDER  # noqa: F401  # FORWARD
from matchwise.models.embedders import Embedder  # FORWARD
from matchwise.models.embedders import carry_embedders  # noqa: F401  # FORWARD
from matchwise.models.embedders import saved_folder  # noqa: F401  # FORWARD
def save_copy(model, folder): from matchwise.models.sentence_encoder import SentenceEncoder; Embedder(SentenceEncoder(model, folder), "").save(folder)  # type: ignore  # noqa  # FORWARD
