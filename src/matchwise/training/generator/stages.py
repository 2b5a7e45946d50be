"""The generator's three stages: the trainer of each, whose model has LoRA adapters, and the files that it keeps."""

import json
import logging
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random
from typing import Any

import torch
from accelerate import PartialState
from accelerate.utils import gather_object
from datasets import Dataset
from peft import LoraConfig
from pydantic import TypeAdapter
from torch import Tensor
from torch.nn import functional
from transformers import AutoModelForCausalLM, AutoModelForSequenceClassification, set_seed
from trl import RewardConfig, RewardTrainer, RLOOConfig, RLOOTrainer, SFTConfig, SFTTrainer

from matchwise._modeling.errors import reporting_load_errors
from matchwise._modeling.pretrained import follow_umask, quiet_loading
from matchwise.augmentation.llm.calls import Answer, Failure, Request, parse_sentences
from matchwise.augmentation.llm.client import REINFORCEMENT, REWARD, SUPERVISED
from matchwise.augmentation.llm.filters import form_fault
from matchwise.augmentation.llm.local import LocalModel, chat_text, chat_tokenizer
from matchwise.augmentation.llm.prompts import Prompts, without_markup
from matchwise.errors import MatchwiseError
from matchwise.models.hub import pretrained_options
from matchwise.progress import progress
from matchwise.storage.atomic import atomic_folder, write_text
from matchwise.tables.messages import counted
from matchwise.text.cleaning import clean
from matchwise.training.checkpoints import checkpoints_in, first_complete
from matchwise.training.generator.arguments import GeneratorArguments
from matchwise.training.generator.data import ParaphraseExample, RankedOutputs, prompts_for

logger = logging.getLogger(__name__)

_NO_THINKING = {"enable_thinking": False}
# At a temperature of 1, a small model's samples are mostly noise.
_TEMPERATURE = 0.8
_PRETRAINING_TOKENS = 128
_PRETRAINING_TEXTS_PER_STEP = 4
# How far below the text's worst other output a copy is put.
_COPY_PENALTY = 1.0


@dataclass(frozen=True)
class StageFolder:
    """A stage's part of the run's folder: a record of its settings, and its checkpoints or its finished model."""

    run: Path
    stage: str

    @property
    def model(self) -> Path:
        return self.run / self.stage

    @property
    def checkpoints(self) -> Path:
        return self.run / f"{self.stage}-checkpoints"

    @property
    def is_finished(self) -> bool:
        return (self.model / "config.json").is_file()

    def record(self) -> dict[str, Any]:
        path = self.model.with_suffix(".json")
        try:
            return TypeAdapter(dict[str, Any]).validate_json(path.read_bytes())
        except (OSError, ValueError) as error:
            raise MatchwiseError(f"{path} is missing or damaged. Choose another --output_dir.") from error

    def claim(self, record: dict[str, Any]) -> None:
        """Store the stage's settings, unless the folder holds what other settings made."""
        if self.model.exists() or any(self.checkpoints.glob("*")):
            stored, made = self.record(), self.model if self.model.exists() else self.checkpoints
            if changed := [name for name, value in record.items() if stored.get(name) != value]:
                raise MatchwiseError(
                    f"{self.run} holds a {self.stage} stage with another value of {changed[0]}. Give what started it, "
                    f"choose another --output_dir, or remove {made}."
                )
        (state := PartialState()).wait_for_everyone()
        if state.is_main_process:
            self.run.mkdir(parents=True, exist_ok=True)
            write_text(self.model.with_suffix(".json"), json.dumps(record, indent=2) + "\n")
        state.wait_for_everyone()

    def train(self, trainer: Any) -> None:
        """Resume from the newest complete checkpoint. The model is saved merged, so that it loads without peft."""
        checkpoint = first_complete(checkpoints_in(self.checkpoints), ["adapter_model.safetensors"])
        trainer.train(resume_from_checkpoint=checkpoint and str(checkpoint))
        if trainer.is_world_process_zero():
            model = trainer.accelerator.unwrap_model(trainer.model).merge_and_unload()
            # Trainer switched the key-value cache off.
            model.config.use_cache = True
            with atomic_folder(self.model) as draft:
                model.save_pretrained(draft)
                trainer.processing_class.save_pretrained(draft)
                trainer.state.save_to_json(str(draft / "trainer_state.json"))
                follow_umask(draft)
            shutil.rmtree(self.checkpoints)
        trainer.accelerator.wait_for_everyone()


@dataclass(frozen=True)
class Stages:
    args: GeneratorArguments
    prompts: Mapping[str, Prompts]

    def folder(self, stage: str) -> StageFolder:
        return StageFolder(Path(self.args.output_dir), stage)

    def supervised_trainer(self, examples: Sequence[ParaphraseExample]) -> Any:
        name = str(self.args.model_name_or_path)
        tokenizer = self._tokenizer(name)
        rows = [
            {
                "prompt": self._request(example.text).messages,
                "completion": [{"role": "assistant", "content": _listed(example.paraphrases)}],
                "chat_template_kwargs": _NO_THINKING,
            }
            for example in examples
        ]
        config = SFTConfig(max_length=None, **self._arguments(SUPERVISED))
        model, dataset = self._load(AutoModelForCausalLM, name), Dataset.from_list(rows)
        return SFTTrainer(model, config, train_dataset=dataset, processing_class=tokenizer, peft_config=self._lora())

    def sample_outputs(self, texts: Sequence[str]) -> dict[str, list[Answer]]:
        """The supervised model's outputs. Each text's first is the text itself, to teach what a copy is worth."""
        model = LocalModel(str(self.folder(SUPERVISED).model), _TEMPERATURE, PartialState().device)
        samples, found = self.args.outputs - 1, []
        set_seed(self.args.seed + PartialState().process_index)
        with (
            PartialState().split_between_processes(list(texts)) as share,
            progress(samples * len(share), "Sampling", "output") as advance,
        ):
            text_of = {self._request(text): text for text in share}

            def record(request: Request, result: Answer | Failure) -> None:
                if isinstance(result, Failure):
                    raise MatchwiseError(f"The prompt for {text_of[request]!r:.60} is {result.cause}. Shorten it.")
                found.append((text_of[request], result))
                advance(1)

            for _ in range(samples):
                model(list(text_of), record)
        answers = {text: [Answer(_listed([text]))] for text in texts}
        for text, answer in gather_object(found):
            # An empty cell could not be read back from the rankings file, and NONE means the same.
            answers[text].append(answer if clean(answer.text) else Answer("NONE"))
        return answers

    def reward_trainer(self, rankings: Sequence[RankedOutputs]) -> Any:
        start = self.folder(SUPERVISED).model
        tokenizer = self._tokenizer(str(start))
        rows = [
            {"outputs": [self._reward_input(tokenizer, one.text, output) for output in one.outputs], "ranks": one.ranks}
            for one in rankings
            if len(set(one.ranks)) > 1
        ]
        if tied := len(rankings) - len(rows):
            logger.warning("The outputs of %s all have one rank, so they teach nothing.", counted(tied, "text"))
        config = RewardConfig(remove_unused_columns=False, **self._arguments(REWARD))
        model = self._load(AutoModelForSequenceClassification, start, num_labels=1, pad_token_id=tokenizer.pad_token_id)
        # A random head on a language model's large states starts far from any ranking.
        torch.nn.init.zeros_(model.score.weight)
        return RankingTrainer(
            model=model,
            args=config,
            train_dataset=Dataset.from_list(rows),
            processing_class=tokenizer,
            peft_config=self._lora("SEQ_CLS"),
        )

    def reinforcement_trainer(self, texts: Sequence[str], pretraining_texts: Sequence[str]) -> Any:
        args, start = self.args, self.folder(SUPERVISED).model
        tokenizer, requests = self._tokenizer(str(start)), list(map(self._request, texts))
        shared = self._arguments(REINFORCEMENT)
        # All the outputs of a text stay in one process, since a copy is ranked against the others.
        texts_per_step = min(shared["per_device_train_batch_size"], max(1, len(texts) // PartialState().num_processes))
        shared["per_device_train_batch_size"] = texts_per_step * args.outputs
        config = RLOOConfig(
            num_generations=args.outputs,
            max_completion_length=max(request.max_tokens for request in requests),
            temperature=_TEMPERATURE,
            beta=args.kl_weight,
            chat_template_kwargs=_NO_THINKING,
            disable_dropout=True,
            # The γ term is a second pass, before which the first one's buffers must not be overwritten.
            ddp_broadcast_buffers=False,
            **shared,
        )
        scorer = self._load(AutoModelForSequenceClassification, self.folder(REWARD).model).to(config.device).eval()

        @torch.inference_mode()
        def score(sources: Sequence[str], outputs: Sequence[str]) -> list[float]:
            rows = [self._reward_input(tokenizer, *pair) for pair in zip(sources, outputs, strict=True)]
            return scorer(**padded(tokenizer, rows).to(scorer.device), use_cache=False).logits[:, 0].tolist()

        # With its adapters off the model is the supervised one, which is what the KL penalty compares with.
        return PolicyTrainer(
            model=self._load(AutoModelForCausalLM, start),
            reward_funcs=reward_function(score),
            args=config,
            train_dataset=Dataset.from_dict({"prompt": [request.messages for request in requests], "text": texts}),
            processing_class=tokenizer,
            peft_config=self._lora(),
            pretraining_texts=pretraining_texts,
            gamma=args.pretraining_weight or 0.0,
        )

    def _request(self, text: str) -> Request:
        return prompts_for(text, self.prompts).request(text, [])

    def _reward_input(self, tokenizer: Any, text: str, output: str) -> list[int]:
        """The prompt's examples are the same for every output, so they are left out."""
        request = replace(prompts_for(text, self.prompts), examples={}).request(text, [])
        return tokenizer.encode(chat_text(tokenizer, request) + without_markup(output), add_special_tokens=False)

    def _tokenizer(self, name: str) -> Any:
        tokenizer = chat_tokenizer(name, **pretrained_options(name, trust_remote_code=False))
        # TRL hands whatever else a tokenizer gives to the model, which refuses it.
        tokenizer.model_input_names = ["input_ids", "attention_mask"]
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
        # If the chat template refuses our dialogue, it does so here, with a message that names the fix.
        chat_text(tokenizer, self._request("text"))
        return tokenizer

    def _load(self, kind: Any, name: str | Path, **config: Any) -> Any:
        # Adapters that are merged into half-precision weights lose much of what they learned.
        with reporting_load_errors(name), quiet_loading():
            options = pretrained_options(str(name), trust_remote_code=False)
            return kind.from_pretrained(name, dtype=torch.float32, **options, **config)

    def _lora(self, task: str = "CAUSAL_LM") -> LoraConfig:
        rank = self.args.lora_rank
        return LoraConfig(r=rank, lora_alpha=2 * rank, target_modules="all-linear", task_type=task)

    def _arguments(self, stage: str) -> dict[str, Any]:
        return {
            "output_dir": str(self.folder(stage).checkpoints),
            "num_train_epochs": self.args.epochs,
            "per_device_train_batch_size": self.args.batch_size,
            "learning_rate": self.args.of_stage(stage, "learning_rate"),
            "warmup_steps": 0.05,
            "logging_steps": 0.1,
            "save_total_limit": 1,
            **{name: getattr(self.args, name) for name in ("save_steps", "seed", "bf16", "use_cpu")},
            "activation_checkpointing": False,
            "dataloader_pin_memory": False,
            "ddp_find_unused_parameters": False,
            "report_to": "none",
        }


def _listed(sentences: Sequence[str]) -> str:
    return "\n".join(f"{number}. {without_markup(sentence)}" for number, sentence in enumerate(sentences, 1))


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
