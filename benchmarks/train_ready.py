"""Trains a ready matcher's adapter, and writes it to a folder. A run that was stopped goes on where it was.

Copy the folder's files over those in src/matchwise/matcher/ready/LANGUAGE/model, and then run `ready.py fit`.
With --pairs, --method or --layers it is a trial, which is judged by the validation figures that it prints.
"""

import argparse
import json
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import jieba
import numpy as np
import safetensors.torch
import torch
from machine import add_data_option, add_precision_option, precision_flags
from peft import LoraConfig, get_peft_model, get_peft_model_state_dict
from ready_data import load_set
from ready_mix import Example, second_mix, training_mix
from transformers import AutoTokenizer, TrainingArguments, set_seed
from transformers.trainer_utils import get_last_checkpoint

import matchwise
from matchwise.evaluation.statistics import auc
from matchwise.models.hub import PINNED_REVISIONS
from matchwise.models.torch_classifier import torch_cross_encoder
from matchwise.progress import unwatched
from matchwise.text.languages import LANGUAGES

ENCODERS = {"en": "cross-encoder/nli-deberta-v3-xsmall", "zh": "MoritzLaurer/mDeBERTa-v3-base-mnli-xnli"}
VALIDATION = {
    "en": ["qqp_dev", "wordings_en_dev", "lookalikes_en_dev"],
    "zh": ["lcqmc_dev", "wordings_zh_dev", "lookalikes_zh_dev"],
}
LABELS = ("no_match", "match")
RANK, RATES, BATCH, MAX_TOKENS = 16, (6e-4, 3e-4), 24, 96
# All of the second stage's change would cost ordinary validation pairs 0.01 of AUC.
SHARE_OF_THE_SECOND_STAGE = 0.7
_VALIDATION_PAIRS = 800
# The two views double a step's cost, and learn enough from a part of the steps.
VIEW_INTERVAL = 3
_LEAST_WORD_COUNT = 100


def untrained(language: str, method: str, layers: int | None) -> tuple[Any, Any]:
    """The model and its collator. `plain` is DC-Match without its views and its losses."""
    name = ENCODERS[language]
    pinned = {"revision": PINNED_REVISIONS[name]}
    settings = {"id2label": dict(enumerate(LABELS)), "label2id": {name: id_ for id_, name in enumerate(LABELS)}}
    settings |= {"language": language, "encoder_layers": layers, **pinned}
    if method == "dasa":
        # HowNet cannot be shipped. jieba's common words give the lattice its other paths.
        jieba.initialize()
        words = {word: [] for word, count in jieba.dt.FREQ.items() if count >= _LEAST_WORD_COUNT}
        tokenizer = matchwise.DASATokenizer.from_encoder(name, lexicon=words, **pinned)
        settings |= {"num_sememes": tokenizer.num_sememes, "head_lr_multiplier": 1}
        model = matchwise.DASAForSequenceMatching.from_encoder(name, **settings)
        return model, matchwise.DASACollator(tokenizer, max_length=MAX_TOKENS)
    tokenizer = AutoTokenizer.from_pretrained(name, **pinned)
    if method == "plain":
        model = matchwise.DCMatchForSequenceClassification.from_encoder(name, ds_weight=0, dc_weight=0, **settings)
        return model, matchwise.DCMatchCollator(tokenizer, None, max_length=MAX_TOKENS)
    model = matchwise.DCMatchForSequenceClassification.from_encoder(name, **settings)
    extractor = matchwise.KeywordExtractor(LANGUAGES[language].tagger)
    return model, matchwise.DCMatchCollator(tokenizer, extractor, max_length=MAX_TOKENS)


def with_adapter(model: Any, language: str) -> Any:
    """LoRA on every linear layer of the encoder. The layers above it train in full."""
    above = [name for name, child in model.named_children() if child is not model.encoder and [*child.parameters()]]
    layers = r"encoder\.encoder\.layer\.\d+\..*(_proj|\.dense)"
    config = LoraConfig(r=RANK, lora_alpha=2 * RANK, target_modules=layers, modules_to_save=above)
    adapted = get_peft_model(model, config, revision=PINNED_REVISIONS[ENCODERS[language]])
    adapted.active_peft_config.base_model_name_or_path = ENCODERS[language]
    return adapted


def train(
    adapted: Any, collator: Any, examples: list[Example], rate: float, folder: Path, options: argparse.Namespace
) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    arguments = TrainingArguments(
        str(folder),
        num_train_epochs=1,
        per_device_train_batch_size=BATCH,
        learning_rate=rate,
        warmup_steps=0.05,
        logging_steps=50,
        save_steps=200,
        save_total_limit=1,
        seed=options.seed,
        **precision_flags(options.bf16),
    )
    trainer = matchwise.MatchingTrainer(adapted, arguments, collator, [example._asdict() for example in examples])
    trainer.view_interval = VIEW_INTERVAL
    trainer.train(get_last_checkpoint(folder))


def save(adapted: Any, folder: Path) -> None:
    """As `save_pretrained`, but in half the size, and without a card or a copy of the model's code."""
    weights = get_peft_model_state_dict(adapted, save_embedding_layers=False)
    halved = {name: weight.half() for name, weight in weights.items()}
    (folder / "adapter_model.safetensors").write_bytes(safetensors.torch.save(halved, {"format": "pt"}))
    replace(adapted.active_peft_config, inference_mode=True).save_pretrained(folder)
    adapted.config.to_json_file(folder / "config.json")


def validate(model: Any, tokenizer: Any, language: str, data: Path) -> dict[str, Any]:
    cross_encoder, figures = torch_cross_encoder(model, tokenizer, MAX_TOKENS), {}
    for name in VALIDATION[language]:
        labelled = load_set(name, data)
        log_odds = np.diff(cross_encoder.run(labelled.pairs[:_VALIDATION_PAIRS], unwatched).logits)[:, 0]
        is_match = labelled.is_match[:_VALIDATION_PAIRS]
        figures[name] = {"accuracy": np.mean((log_odds > 0) == is_match), "auc": auc(log_odds, is_match)}
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("language", choices=list(ENCODERS))
    parser.add_argument("output", type=Path)
    parser.add_argument("--method", choices=["dcmatch", "dasa", "plain"], default="dcmatch")
    parser.add_argument("--pairs", type=int, help="train on only so many pairs of the mix")
    parser.add_argument("--layers", type=int, help="keep only so many of the encoder's layers")
    parser.add_argument("--seed", type=int, default=0)
    add_data_option(parser)
    add_precision_option(parser)
    options = parser.parse_args()

    mix = training_mix(options.language, options.data, options.seed)[: options.pairs]
    second = [] if options.pairs else second_mix(options.language, mix, options.seed)
    set_seed(options.seed)
    model, collator = untrained(options.language, options.method, options.layers)
    adapted, started = with_adapter(model, options.language), time.process_time()
    train(adapted, collator, mix, RATES[0], options.output / "stage-1", options)
    if second:
        first = {weight: weight.detach().clone() for weight in adapted.parameters() if weight.requires_grad}
        train(adapted, collator, second, RATES[1], options.output / "stage-2", options)
        for weight, before in first.items():
            weight.data = before.lerp(weight.data, SHARE_OF_THE_SECOND_STAGE)
    figures = {"pairs": [len(mix), len(second)], "cpu_seconds": round(time.process_time() - started)}
    save(adapted, options.output)
    with torch.autocast("cpu", enabled=options.bf16):
        figures |= validate(adapted.merge_and_unload(), collator.tokenizer, options.language, options.data)
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
