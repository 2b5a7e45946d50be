"""A short run on QQP that tries a change to DC-Match on dev pairs alone, before it may become a default or a flag.

It adds a line to results/trials.jsonl. With no flags it is plain fine-tuning.
"""

import argparse
import json
import tempfile
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from machine import add_data_option, commit
from sklearn.metrics import log_loss, roc_auc_score
from transformers import AutoTokenizer, TrainingArguments, set_seed

from matchwise import (
    DCMatchCollator,
    DCMatchForSequenceClassification,
    KeywordExtractor,
    Matcher,
    MatchingTrainer,
    read_pairs,
)
from matchwise.modeling.losses_dcmatch import divide_and_conquer_loss

RESULTS = Path(__file__).parent / "results" / "trials.jsonl"


@dataclass(frozen=True)
class Trial:
    rows: int = 4000
    epochs: int = 2
    seed: int = 42
    learning_rate: float = 5e-5
    ds_weight: float = 0
    dc_weight: float = 0
    keyword_share: float = 1
    # W_ds learns at this multiple of the rate.
    scorer_rate: float = 1
    # The weight rises from 0 over this share of the steps.
    ds_warmup: float = 0
    dc_warmup: float = 0
    # At 1, L_dc moves only the views' answer, towards the whole pair's.
    one_sided: float = 0


class TrialTrainer(MatchingTrainer):
    trial: Trial

    def create_optimizer(self, model: Any = None) -> Any:
        optimizer, scorer = super().create_optimizer(model), self.model.keyword_scorer.weight
        for group in optimizer.param_groups:
            group["params"] = [weight for weight in group["params"] if weight is not scorer]
        rate = self.args.learning_rate * self.trial.scorer_rate
        optimizer.add_param_group({"params": [scorer], "lr": rate, "weight_decay": 0.0})
        return optimizer

    def compute_loss(self, model: Any, inputs: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        done = (self.state.global_step + 1) / self.state.max_steps
        self.model.config.ds_weight = self.trial.ds_weight * done / max(done, self.trial.ds_warmup)
        self.model.config.dc_weight = weight = self.trial.dc_weight * done / max(done, self.trial.dc_warmup)
        loss, outputs = super().compute_loss(model, inputs, True)
        if self.trial.one_sided:
            views = (outputs.keyword_logits, outputs.intent_logits)
            both_sides = divide_and_conquer_loss(outputs.logits, *views)
            loss = loss + weight * (divide_and_conquer_loss(outputs.logits.detach(), *views) - both_sides)
        return loss


def run(trial: Trial, data: Path) -> dict[str, float]:
    encoder = "sentence-transformers/all-MiniLM-L6-v2"
    train = read_pairs(data / "qqp/train.csv").select(range(trial.rows))
    dev = read_pairs(data / "qqp/dev.tsv").select(range(4000))
    set_seed(trial.seed)
    model = DCMatchForSequenceClassification.from_encoder(encoder, ds_weight=trial.ds_weight, dc_weight=trial.dc_weight)
    tokenizer = AutoTokenizer.from_pretrained(encoder)
    extractor = None
    if trial.ds_weight or trial.dc_weight:
        extractor = KeywordExtractor("pattern", share=trial.keyword_share)
        extractor.fit([*train["text_a"], *train["text_b"]])
    with tempfile.TemporaryDirectory() as folder:
        arguments = TrainingArguments(
            folder,
            per_device_train_batch_size=16,
            num_train_epochs=trial.epochs,
            learning_rate=trial.learning_rate,
            warmup_steps=0.1,
            logging_steps=0.1,
            save_strategy="no",
            seed=trial.seed,
            dataloader_pin_memory=False,
        )
        trainer = TrialTrainer(model, arguments, DCMatchCollator(tokenizer, extractor), train, None, tokenizer)
        trainer.trial = trial
        trainer.train()
        trainer.save_model()
        scores, labels = Matcher.from_pretrained(folder).score(dev), dev["label"][:]
    return {
        "accuracy": ((scores > 0.5) == labels).mean(),
        "auc": roc_auc_score(labels, scores),
        "loss": log_loss(labels, scores),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    parser.add_argument("--results", type=Path, default=RESULTS)
    for name, default in asdict(Trial()).items():
        parser.add_argument(f"--{name}", type=Trial.__annotations__[name], default=default)
    options = vars(parser.parse_args())
    data, results, start = options.pop("data"), options.pop("results"), time.process_time()
    metrics = {name: round(float(value), 4) for name, value in run(Trial(**options), data).items()}
    line = {
        "settings": options,
        "metrics": metrics,
        "commit": commit(),
        "cpu_seconds": round(time.process_time() - start),
    }
    with results.open("a", encoding="utf-8") as file:
        file.write(json.dumps(line) + "\n")


if __name__ == "__main__":
    main()
