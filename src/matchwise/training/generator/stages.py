"""The three stages. Each builds its trainer, whose model has LoRA adapters."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from accelerate import PartialState
from accelerate.utils import gather_object
from datasets import Dataset
from peft import LoraConfig
from transformers import AutoModelForCausalLM, AutoModelForSequenceClassification, set_seed
from trl import RewardConfig, RLOOConfig, SFTConfig, SFTTrainer

from matchwise.augmentation.llm.calls import Answer, Fault, Request
from matchwise.augmentation.llm.local import LocalModel, chat_text, chat_tokenizer
from matchwise.augmentation.llm.prompts import Prompts
from matchwise.augmentation.llm.texts import without_markup
from matchwise.augmentation.llm.tuned import REINFORCEMENT, REWARD, SUPERVISED
from matchwise.errors import MatchwiseError
from matchwise.modeling.errors import reporting_load_errors
from matchwise.modeling.pretrained import quiet_loading
from matchwise.models.store import through_an_outage
from matchwise.progress import progress
from matchwise.tables.formats.messages import counted
from matchwise.text.cleaning import clean
from matchwise.training.generator.examples import Example, prompts_for
from matchwise.training.generator.folder import StageFolder
from matchwise.training.generator.rankings import Ranking
from matchwise.training.generator.settings import Settings
from matchwise.training.generator.trainers import PolicyTrainer, RankingTrainer, padded, reward_function

logger = logging.getLogger(__name__)

_WITHOUT_THOUGHTS = {"enable_thinking": False}
# A little under 1, or a small model's samples are mostly noise.
_TEMPERATURE = 0.8


@dataclass(frozen=True)
class Stages:
    settings: Settings
    prompts: Mapping[str, Prompts]

    def folder(self, stage: str) -> StageFolder:
        return StageFolder(self.settings.output_dir, stage)

    def supervised(self, examples: Sequence[Example]) -> Any:
        name = str(self.settings.model)
        tokenizer = self._tokenizer(name)
        rows = [
            {
                "prompt": self._request(example.text).messages,
                "completion": [{"role": "assistant", "content": _listed(example.paraphrases)}],
                "chat_template_kwargs": _WITHOUT_THOUGHTS,
            }
            for example in examples
        ]
        arguments = SFTConfig(max_length=None, **self._arguments(SUPERVISED))
        model = self._load(AutoModelForCausalLM, name)
        return SFTTrainer(
            model,
            arguments,
            train_dataset=Dataset.from_list(rows),
            processing_class=tokenizer,
            peft_config=self._lora(),
        )

    def sampled(self, texts: Sequence[str]) -> dict[str, list[Answer]]:
        """The supervised model's outputs. Each text's first is the text itself, to teach what a copy is worth."""
        model = LocalModel(str(self.folder(SUPERVISED).model), _TEMPERATURE, PartialState().device)
        samples, found = self.settings.outputs - 1, []
        set_seed(self.settings.seed + PartialState().process_index)
        with (
            PartialState().split_between_processes(list(texts)) as own,
            progress(samples * len(own), "Sampling", "output") as advance,
        ):
            text_of = {self._request(text): text for text in own}

            def record(request: Request, result: Answer | Fault) -> None:
                if isinstance(result, Fault):
                    raise MatchwiseError(f"The prompt for {text_of[request]!r:.60} is {result.cause}. Shorten it.")
                found.append((text_of[request], result))
                advance(1)

            for _ in range(samples):
                model(list(text_of), record)
        answers = {text: [Answer(_listed([text]))] for text in texts}
        for text, answer in gather_object(found):
            # A table has no cell for an empty answer, which means the same.
            answers[text].append(answer if clean(answer.text) else Answer("NONE"))
        return answers

    def reward(self, rankings: Sequence[Ranking]) -> Any:
        start = self.folder(SUPERVISED).model
        tokenizer = self._tokenizer(str(start))
        rows = [
            {"outputs": [self._judged(tokenizer, one.text, output) for output in one.outputs], "ranks": one.ranks}
            for one in rankings
            if len(set(one.ranks)) > 1
        ]
        if tied := len(rankings) - len(rows):
            logger.warning("The outputs of %s all have one rank, so they teach nothing.", counted(tied, "text"))
        arguments = RewardConfig(remove_unused_columns=False, **self._arguments(REWARD))
        model = self._load(AutoModelForSequenceClassification, start, num_labels=1, pad_token_id=tokenizer.pad_token_id)
        # A random head on a language model's large states starts far from any ranking.
        torch.nn.init.zeros_(model.score.weight)
        return RankingTrainer(
            model=model,
            args=arguments,
            train_dataset=Dataset.from_list(rows),
            processing_class=tokenizer,
            peft_config=self._lora("SEQ_CLS"),
        )

    def reinforcement(self, texts: Sequence[str], pretraining_texts: Sequence[str]) -> Any:
        settings, start = self.settings, self.folder(SUPERVISED).model
        tokenizer, requests = self._tokenizer(str(start)), list(map(self._request, texts))
        shared = self._arguments(REINFORCEMENT)
        # Whole texts to a process, since a copy is ranked against the same text's other outputs.
        texts_a_step = min(shared["per_device_train_batch_size"], max(1, len(texts) // PartialState().num_processes))
        shared["per_device_train_batch_size"] = texts_a_step * settings.outputs
        arguments = RLOOConfig(
            num_generations=settings.outputs,
            max_completion_length=max(request.max_tokens for request in requests),
            temperature=_TEMPERATURE,
            beta=settings.kl_weight,
            chat_template_kwargs=_WITHOUT_THOUGHTS,
            disable_dropout=True,
            # The γ term is a second pass, before which the first one's buffers must not be overwritten.
            ddp_broadcast_buffers=False,
            **shared,
        )
        judge = self._load(AutoModelForSequenceClassification, self.folder(REWARD).model).to(arguments.device).eval()

        @torch.inference_mode()
        def score(sources: Sequence[str], outputs: Sequence[str]) -> list[float]:
            rows = [self._judged(tokenizer, *pair) for pair in zip(sources, outputs, strict=True)]
            batch = {name: one.to(judge.device) for name, one in padded(rows, tokenizer.pad_token_id).items()}
            return judge(**batch, use_cache=False).logits[:, 0].tolist()

        # With its adapters off the model is the supervised one, which is what the KL penalty compares with.
        return PolicyTrainer(
            model=self._load(AutoModelForCausalLM, start),
            reward_funcs=reward_function(score),
            args=arguments,
            train_dataset=Dataset.from_dict({"prompt": [request.messages for request in requests], "text": texts}),
            processing_class=tokenizer,
            peft_config=self._lora(),
            pretraining_texts=pretraining_texts,
            gamma=settings.gamma,
        )

    def _request(self, text: str) -> Request:
        return prompts_for(text, self.prompts).request(text, [])

    def _judged(self, tokenizer: Any, text: str, output: str) -> list[int]:
        """What the reward model reads. The prompt's examples are the same for every output, so they are left out."""
        request = replace(prompts_for(text, self.prompts), examples={}).request(text, [])
        return tokenizer.encode(chat_text(tokenizer, request) + without_markup(output), add_special_tokens=False)

    def _tokenizer(self, name: str) -> Any:
        tokenizer = chat_tokenizer(name, **through_an_outage(name, trust_remote_code=False))
        # TRL hands whatever else a tokenizer gives to the model, which refuses it.
        tokenizer.model_input_names = ["input_ids", "attention_mask"]
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
        # Now, with a message that names the fix, should the template refuse our dialogue.
        chat_text(tokenizer, self._request("text"))
        return tokenizer

    def _load(self, kind: Any, name: str | Path, **config: Any) -> Any:
        # In fp32, since adapters that are merged into half precision lose much of what they learned.
        with reporting_load_errors(name), quiet_loading():
            options = through_an_outage(str(name), trust_remote_code=False)
            return kind.from_pretrained(name, dtype=torch.float32, **options, **config)

    def _lora(self, task: str = "CAUSAL_LM") -> LoraConfig:
        rank = self.settings.lora_rank
        return LoraConfig(r=rank, lora_alpha=2 * rank, target_modules="all-linear", task_type=task)

    def _arguments(self, stage: str) -> dict[str, Any]:
        settings, schedule = self.settings, self.settings.schedules[stage]
        return {
            "output_dir": str(self.folder(stage).work),
            "num_train_epochs": schedule.epochs,
            "per_device_train_batch_size": schedule.batch_size,
            "learning_rate": schedule.learning_rate,
            "warmup_steps": 0.05,
            "logging_steps": 0.1,
            "save_steps": settings.save_steps,
            "save_total_limit": 1,
            "seed": settings.seed,
            "bf16": settings.bf16,
            "use_cpu": settings.use_cpu,
            "activation_checkpointing": False,
            "dataloader_pin_memory": False,
            "ddp_find_unused_parameters": False,
            "report_to": "none",
        }


def _listed(sentences: Sequence[str]) -> str:
    return "\n".join(f"{number}. {without_markup(sentence)}" for number, sentence in enumerate(sentences, 1))
