"""A transformers chat model on this machine."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch
from jinja2 import TemplateError
from transformers import AutoModelForCausalLM

from matchwise._modeling.errors import reporting_load_errors
from matchwise._modeling.pretrained import load_tokenizer
from matchwise.augmentation.llm.calls import Answer, Failure, Record, Request
from matchwise.errors import MatchwiseError
from matchwise.models.hub import pretrained_options
from matchwise.models.runtime import torch_device

_MOST_REQUESTS_A_BATCH = 32
# Prompts and answers together. This bounds the memory that keys and values take.
_MOST_TOKENS_A_BATCH = 12_000


def chat_tokenizer(name: str, **hub_options: Any) -> Any:
    tokenizer = load_tokenizer(name, **hub_options)
    if not tokenizer.chat_template:
        raise MatchwiseError(
            f"{name!r} has no chat template, so it is not a chat model. Give an instruction-tuned one."
        )
    return tokenizer


def chat_text(tokenizer: Any, request: Request) -> str:
    """The dialogue as the model reads it, up to where its answer starts."""
    try:
        # A model that thinks aloud would spend its few tokens before it came to the answer.
        prompt = tokenizer.apply_chat_template(
            request.messages, add_generation_prompt=True, tokenize=False, enable_thinking=False
        )
    except TemplateError as error:
        raise MatchwiseError(
            f"The chat template of {tokenizer.name_or_path!r} refuses the dialogue: {error}. If it takes no system "
            'message, pass --prompts a file that holds system: "".'
        ) from error
    # Some templates open a thought anyway. Close it, or a cut-off thought would have no tag and pass for an answer.
    return prompt + "\n</think>\n\n" * prompt.rstrip().endswith("<think>")


class LocalModel:
    """Decodes requests in batches of similar length. Decoding is greedy unless a temperature is given."""

    def __init__(self, name: str, temperature: float = 0.0, device: torch.device | None = None) -> None:
        options = pretrained_options(name, trust_remote_code=False)
        self._tokenizer = chat_tokenizer(name, **options)
        self._sampling = {"do_sample": True, "temperature": temperature} if temperature else {"do_sample": False}
        device = torch.device(torch_device(device))
        with reporting_load_errors(name):
            # Most CPUs only emulate half precision, several times more slowly.
            dtype = torch.float32 if device.type == "cpu" else "auto"
            model = AutoModelForCausalLM.from_pretrained(name, dtype=dtype, **options)
        self._model = model.to(device).eval()
        self._context = getattr(model.config.get_text_config(), "max_position_embeddings", None)
        configured = model.generation_config.eos_token_id
        ends = [self._tokenizer.eos_token_id, *(configured if isinstance(configured, list) else [configured])]
        self._end_ids = [end for end in ends if end is not None]
        if not self._end_ids:
            raise MatchwiseError(f"{name!r} has no token that ends a turn. Set eos_token in its tokenizer.")
        # Many chat tokenizers have no padding token, or pad on the right.
        self._tokenizer.pad_token_id, self._tokenizer.padding_side = self._end_ids[0], "left"

    def __call__(self, requests: Sequence[Request], record: Record) -> None:
        prompts: dict[Request, list[int]] = {}
        for request in requests:
            prompt = self._tokenizer.encode(chat_text(self._tokenizer, request), add_special_tokens=False)
            if self._context and len(prompt) + request.max_tokens > self._context:
                record(request, Failure("too long for the model"))
            else:
                prompts[request] = prompt
        for batch in _batches(prompts):
            limit = max(request.max_tokens for request in batch)
            for request, tokens in zip(batch, self._generate([prompts[each] for each in batch], limit), strict=True):
                # Cut to its own limit, so that an answer does not depend on the others in its batch.
                record(request, self._decode(tokens[: request.max_tokens]))

    def _generate(self, prompts: list[list[int]], limit: int) -> list[list[int]]:
        batch = self._tokenizer.pad({"input_ids": prompts}, return_attention_mask=True, return_tensors="pt")
        settings = self._sampling | {"eos_token_id": self._end_ids, "pad_token_id": self._tokenizer.pad_token_id}
        sequences = self._model.generate(**batch.to(self._model.device), max_new_tokens=limit, **settings)
        return sequences[:, batch.input_ids.shape[1] :].tolist()

    def _decode(self, tokens: list[int]) -> Answer:
        end = next((position for position, token in enumerate(tokens) if token in self._end_ids), None)
        return Answer(str(self._tokenizer.decode(tokens[:end], skip_special_tokens=True)), is_cut_off=end is None)


def _batches(prompts: Mapping[Request, list[int]]) -> Iterator[list[Request]]:
    batch: list[Request] = []
    width = 0
    for request in sorted(prompts, key=lambda request: (request.max_tokens, len(prompts[request]))):
        width = max(width, len(prompts[request]))
        tokens = (len(batch) + 1) * (width + request.max_tokens)
        if batch and (len(batch) == _MOST_REQUESTS_A_BATCH or tokens > _MOST_TOKENS_A_BATCH):
            yield batch
            batch, width = [], len(prompts[request])
        batch.append(request)
    if batch:
        yield batch
