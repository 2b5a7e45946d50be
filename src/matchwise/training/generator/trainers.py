"""TRL's trainers, extended to the losses of Eq. 15 and Eq. 16 in DASA's paper."""

from collections.abc import Callable, Sequence
from random import Random
from typing import Any

import torch
from datasets import Dataset
from torch import Tensor
from torch.nn import functional
from trl import RewardTrainer, RLOOTrainer

from matchwise.augmentation.llm.calls import Answer, parse_sentences
from matchwise.augmentation.llm.filters import form_fault

_PRETRAINING_TOKENS = 128
_PRETRAINING_TEXTS_PER_STEP = 4
# How far below the text's worst other output a copy is put.
_COPY_PENALTY = 1.0


def padded(tokenizer: Any, rows: Sequence[Sequence[int]]) -> Any:
    """Padding goes on the right, where a causal model's earlier tokens cannot see it."""
    return tokenizer.pad({"input_ids": rows}, padding_side="right", return_attention_mask=True, return_tensors="pt")


def ranking_loss(rewards: Tensor, ranks: Tensor, owners: Tensor) -> Tensor:
    """Eq. 15: the mean over each text's comparisons, and then over the texts. `owners` numbers each output's text."""
    is_better = (owners[:, None] == owners) & (ranks[:, None] < ranks)
    losses = -functional.logsigmoid(rewards[:, None] - rewards) * is_better
    return torch.stack([losses[owners == one].sum() / is_better[owners == one].sum() for one in owners.unique()]).mean()


class RankingTrainer(RewardTrainer):
    """Scores each of a text's k outputs once. Given as pairs, each would be scored k − 1 times, in unrelated steps."""

    def __init__(self, *, processing_class: Any, **options: Any) -> None:
        def collate(rows: list[dict[str, Any]]) -> dict[str, Tensor]:
            return {
                **padded(processing_class, [ids for row in rows for ids in row["outputs"]]),
                "ranks": torch.tensor([rank for row in rows for rank in row["ranks"]]),
                "owners": torch.tensor([number for number, row in enumerate(rows) for _ in row["ranks"]]),
            }

        super().__init__(processing_class=processing_class, data_collator=collate, **options)

    def _prepare_dataset(self, dataset: Dataset, *_: Any) -> Dataset:
        return dataset

    def compute_loss(self, model: Any, inputs: Any, *_: Any, **__: Any) -> Tensor:
        rewards = model(input_ids=inputs["input_ids"], attention_mask=inputs["attention_mask"], use_cache=False).logits
        return ranking_loss(rewards[:, 0].float(), inputs["ranks"], inputs["owners"])


class PolicyTrainer(RLOOTrainer):
    """RLOO has the reward and the β term of Eq. 16. This adds the γ term: the log-likelihood of other texts."""

    def __init__(self, *, pretraining_texts: Sequence[str], gamma: float, **options: Any) -> None:
        super().__init__(**options)
        self._pretraining_texts, self._gamma = pretraining_texts, gamma

    def compute_loss(self, model: Any, inputs: Any, *arguments: Any, **options: Any) -> Tensor:
        loss = super().compute_loss(model, inputs, *arguments, **options)
        return loss - self._gamma * self._log_likelihoods(model).mean() if self._gamma else loss

    def _log_likelihoods(self, model: Any) -> Tensor:
        # The step seeds the draw, so that a resumed run draws the same texts.
        random = Random(f"{self.args.seed} {self.state.global_step} {self.args.process_index}")
        texts = random.sample(self._pretraining_texts, min(len(self._pretraining_texts), _PRETRAINING_TEXTS_PER_STEP))
        tokenizer: Any = self.processing_class
        start = tokenizer.eos_token_id if tokenizer.bos_token_id is None else tokenizer.bos_token_id
        rows = tokenizer(texts, add_special_tokens=False, truncation=True, max_length=_PRETRAINING_TOKENS)["input_ids"]
        batch = padded(tokenizer, [[start, *row] for row in rows]).to(self.accelerator.device)
        ids, mask = batch["input_ids"], batch["attention_mask"]
        logits = model(input_ids=ids, attention_mask=mask, use_cache=False).logits[:, :-1].float()
        return -(functional.cross_entropy(logits.transpose(1, 2), ids[:, 1:], reduction="none") * mask[:, 1:]).sum(1)


def reward_function(score: Callable[[Sequence[str], Sequence[str]], list[float]]) -> Callable[..., list[float]]:
    """`score` gives the reward model's answers. It can be fooled, so an output with no rewrite comes last by rule."""

    def reward(text: list[str], completions: list[list[dict[str, str]]], **_: Any) -> list[float]:
        outputs = [completion[0]["content"] for completion in completions]
        rewards = score(text, outputs)
        lowest = {one: min(value for other, value in zip(text, rewards, strict=True) if other == one) for one in text}
        return [
            value if _has_a_rewrite(one, output) else lowest[one] - _COPY_PENALTY
            for one, output, value in zip(text, outputs, rewards, strict=True)
        ]

    return reward


def _has_a_rewrite(text: str, output: str) -> bool:
    return any(form_fault(text, sentence) is None for sentence in parse_sentences(Answer(output)))
