"""Which files of a folder are a model's own: those that a push uploads, and that a run must not overwrite."""

import hashlib
from pathlib import Path

from transformers.tokenization_utils_base import TOKENIZER_CONFIG_FILE

from matchwise import modeling
from matchwise.calibration.storing import CALIBRATION_FILE
from matchwise.errors import MatchwiseError
from matchwise.lexicons.keywords import EXTRACTOR_FILE
from matchwise.matcher.ready.recipe import ENTAILMENT_FOLDER, FIRST_CALIBRATION_FILE, RECIPE_FILE
from matchwise.modeling.tokenization_dasa import LEXICON_FILE
from matchwise.models.embedder_files import EMBEDDERS_FOLDER
from matchwise.models.manifest import MANIFEST_FILE, ONNX_FILE, ONNX_WEIGHTS_FILE, OPENVINO_FILES
from matchwise.training.artifacts.card import CARD_FILE

# What a run writes beside the config, the weights and the code.
SIDE_FILES = ("tokenizer.json", TOKENIZER_CONFIG_FILE, LEXICON_FILE, CALIBRATION_FILE, EXTRACTOR_FILE)
JOINED_FILES, JOINED_FOLDERS = (RECIPE_FILE, FIRST_CALIBRATION_FILE), (ENTAILMENT_FOLDER, EMBEDDERS_FOLDER)
MODEL_PATTERNS = (
    *JOINED_FILES,
    *("config.json", "model.safetensors", "model-*-of-*.safetensors", "model.safetensors.index.json"),
    *("adapter_config.json", "adapter_model.safetensors"),
    *(*SIDE_FILES, "special_tokens_map.json", CARD_FILE),
    *(MANIFEST_FILE, ONNX_FILE, ONNX_WEIGHTS_FILE, *OPENVINO_FILES),
)


def code_files() -> list[str]:
    """The names of the `modeling/` files, which travel in a checkpoint."""
    return [path.name for path in Path(modeling.__path__[0]).glob("[!_]*.py")]


def model_files(folder: Path) -> list[Path]:
    """A saved embedder is one only where the matcher is made of it."""
    parts = [f"{name}/**/*" for name in JOINED_FOLDERS] if (folder / RECIPE_FILE).exists() else []
    patterns = (*MODEL_PATTERNS, *code_files(), *parts)
    return sorted({path for pattern in patterns for path in folder.glob(pattern) if path.is_file()})


def fingerprint(folder: Path, pattern: str) -> dict[str, bytes]:
    """A digest of each file that matches."""
    digests = {}
    for path in folder.glob(pattern):
        with path.open("rb") as file:
            digests[path.name] = hashlib.file_digest(file, "sha256").digest()
    return digests


def check_can_travel(folder: Path) -> None:
    """A stock classifier in an older format loads, but its weights or its vocabulary would stay behind."""
    if (folder / RECIPE_FILE).exists():
        return
    has_weights = any(folder.glob("*model*.safetensors")) or (folder / MANIFEST_FILE).exists()
    if not has_weights or not (folder / "tokenizer.json").exists():
        raise MatchwiseError(
            f"{folder} lacks {'tokenizer.json' if has_weights else 'model.safetensors'}, and no older format is "
            "pushed. Load the model and its tokenizer with transformers, and save them again."
        )
