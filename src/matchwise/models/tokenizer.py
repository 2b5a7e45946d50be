"""An export's tokenizer, on the `tokenizers` library alone."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tokenizers

from matchwise._modeling.errors import TOKENIZER_FILES, reporting_load_errors, require_files
from matchwise.errors import MatchwiseError

# These do more than their tokenizer.json says.
_WITH_CODE_OF_THEIR_OWN = ("DASATokenizer", "RoFormerTokenizer")


def open_tokenizer(folder: Path) -> Any:
    require_files(folder, *TOKENIZER_FILES)
    saved, settings_file = (folder / name for name in TOKENIZER_FILES)
    with reporting_load_errors(folder):
        settings = json.loads(settings_file.read_bytes())
    if settings.get("tokenizer_class") in _WITH_CODE_OF_THEIR_OWN:
        import matchwise.modeling  # noqa: F401 (registers our models with the Auto classes)
        from matchwise._modeling.pretrained import load_tokenizer

        return load_tokenizer(folder, trust_remote_code=False)
    try:
        return Tokenizer(tokenizers.Tokenizer.from_file(str(saved)), settings)
    except Exception as error:  # The library raises no narrower class.
        raise MatchwiseError(f"{saved} is damaged, or cannot be read ({error}). Copy it again, whole.") from error


class Encoded(dict[str, Any]):
    encodings: list[tokenizers.Encoding]


@dataclass(frozen=True)
class Tokenizer:
    """The part of a transformers tokenizer that scoring uses. Like that one, it serves one thread at a time."""

    backend: tokenizers.Tokenizer
    settings: dict[str, Any]

    is_fast = True
    # No other kind is exported.
    padding_side = "right"
    pad_token_type_id = 0

    @property
    def truncation_side(self) -> str:
        return self.settings.get("truncation_side", "right")

    @property
    def pad_token_id(self) -> int | None:
        return self._id_of("pad_token")

    @property
    def unk_token_id(self) -> int | None:
        return self._id_of("unk_token")

    def num_special_tokens_to_add(self, pair: bool = False) -> int:
        return self.backend.num_special_tokens_to_add(pair)

    def __call__(
        self,
        text: str | Sequence[str],
        text_pair: Sequence[str] | None = None,
        *,
        add_special_tokens: bool = True,
        truncation: bool = False,
        max_length: int | None = None,
        return_offsets_mapping: bool = False,
        return_attention_mask: bool = True,
        verbose: bool = False,
    ) -> Encoded:
        """It always gives the three inputs of a model, and never warns."""
        # The file holds the settings of the last call before it was saved.
        self.backend.no_padding()
        self.backend.no_truncation()
        if truncation and max_length is not None:
            self.backend.enable_truncation(max_length, direction=self.truncation_side)
        self.backend.encode_special_tokens = bool(self.settings.get("split_special_tokens"))
        texts = [text] if isinstance(text, str) else list(text)
        inputs = texts if text_pair is None else list(zip(texts, text_pair, strict=True))
        encodings = self.backend.encode_batch(inputs, add_special_tokens=add_special_tokens)

        fields = {"input_ids": "ids", "token_type_ids": "type_ids", "attention_mask": "attention_mask"}
        fields |= {"offset_mapping": "offsets"} if return_offsets_mapping else {}
        columns = {name: [getattr(each, field) for each in encodings] for name, field in fields.items()}
        encoded = Encoded({name: rows[0] for name, rows in columns.items()} if isinstance(text, str) else columns)
        encoded.encodings = encodings
        return encoded

    def _id_of(self, name: str) -> int | None:
        token = self.settings.get(name)
        return (
            None if token is None else self.backend.token_to_id(token if isinstance(token, str) else token["content"])
        )
