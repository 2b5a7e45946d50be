"""A transformers chat model on this machine."""

from collections.abc import Iterator, Mapping, Sequence

import torch
from jinja2 import TemplateError
from transformers import AutoModelForCausalLM

from matchwise.augmentation.llm.calls import Answer, Fault, Record, Request
from matchwise.errors import MatchwiseError
from matchwise.model_store import through_an_outage
from matchwise.modeling.errors import reporting_load_errors
from matchwise.modeling.pretrained import load_tokenizer

_MOST_REQUESTS_A_BATCH = 32
# Prompts and answers together. This bounds the memory that keys and values take.
_MOST_TOKENS_A_BATCH = 12_000


class LocalModel:
    """Decodes greedily, in batches of requests of about one length."""

    def __init__(self, name: str) -> None:
        self._name = name
        options = through_an_outage(name, trust_remote_code=False)
        self._tokenizer = load_tokenizer(name, **options)
        if not self._tokenizer.chat_template:
            raise MatchwiseError(
                f"{name!r} has no chat template, so it is not a chat model. Give --llm an instruction-tuned one."
            )
        device = torch.accelerator.current_accelerator(check_available=True)
        with reporting_load_errors(name):
            # Most CPUs only emulate half precision, several times more slowly.
            dtype = "auto" if device else torch.float32
            model = AutoModelForCausalLM.from_pretrained(name, dtype=dtype, **options)
        self._model = model.to(device or "cpu").eval()
        self._context = getattr(model.config.get_text_config(), "max_position_embeddings", None)
        own_ends = model.generation_config.eos_token_id
        ends = [self._tokenizer.eos_token_id, *(own_ends if isinstance(own_ends, list) else [own_ends])]
        self._end_ids = [end for end in ends if end is not None]
        if not self._end_ids:
            raise MatchwiseError(f"{name!r} has no token that ends a turn. Set eos_token in its tokenizer.")
        # Many chat tokenizers have no padding token, or pad on the right.
        self._tokenizer.pad_token_id, self._tokenizer.padding_side = self._end_ids[0], "left"

    def __call__(self, requests: Sequence[Request], record: Record) -> None:
        prompts: dict[Request, list[int]] = {}
        for request in requests:
            prompt = self._encode(request)
            if self._context and len(prompt) + request.max_tokens > self._context:
                record(request, Fault("too long for the model"))
            else:
                prompts[request] = prompt
        for batch in _batches(prompts):
            limit = max(request.max_tokens for request in batch)
            for request, tokens in zip(batch, self._generate([prompts[each] for each in batch], limit), strict=True):
                # Cut to its own limit, so that an answer does not depend on the others in its batch.
                record(request, self._decode(tokens[: request.max_tokens]))

    def _encode(self, request: Request) -> list[int]:
        try:
            # A model that thinks aloud would spend its few tokens before it came to the answer.
            prompt = self._tokenizer.apply_chat_template(
                request.messages, add_generation_prompt=True, tokenize=False, enable_thinking=False
            )
        except TemplateError as error:
            raise MatchwiseError(
                f"The chat template of {self._name!r} refuses the dialogue: {error}. If it takes no system message, "
                'pass --prompts a file that holds system: "".'
            ) from error
        # Some templates open the thoughts all the same. Cut off, these would have no tag to be known by.
        closing = "\n</think>\n\n" if str(prompt).rstrip().endswith("<think>") else ""
        return self._tokenizer.encode(f"{prompt}{closing}", add_special_tokens=False)

    def _generate(self, prompts: list[list[int]], limit: int) -> list[list[int]]:
        batch = self._tokenizer.pad({"input_ids": prompts}, return_attention_mask=True, return_tensors="pt")
        settings = {"do_sample": False, "eos_token_id": self._end_ids, "pad_token_id": self._tokenizer.pad_token_id}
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
