"""Runs the experiments of experiments.yaml that have no record, or whose settings have changed since their record.

It may be killed at any time: the next start resumes. Several copies may run at once, and share out the work.
"""

import argparse
import base64
import dataclasses
import fcntl
import json
import os
import re
import resource
import shutil
import subprocess
import sys
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from machine import commit, hardware

from matchwise import DASAConfig, DCMatchConfig, read_pairs
from matchwise.data.pairs import read_pair_files
from matchwise.training.arguments import parse_settings
from matchwise.training.dasa import DASAMethod
from matchwise.training.dcmatch import DCMatchMethod
from matchwise.training.output_folder import PREDICTIONS_FILE, RESULTS_FILE

HERE = Path(__file__).parent
METHODS = {"dcmatch": (DCMatchMethod, DCMatchConfig), "dasa": (DASAMethod, DASAConfig)}
PATH_FLAGS = ("train_file", "validation_file", "test_file", "lexicon")
# Those of TrainingArguments that change what is learned.
TRAINING_FLAGS = (
    *("learning_rate", "lr_scheduler_type", "warmup_steps", "optim", "weight_decay", "max_grad_norm", "max_steps"),
    *("num_train_epochs", "per_device_train_batch_size", "gradient_accumulation_steps", "label_smoothing_factor"),
    *("train_sampling_strategy", "eval_strategy", "metric_for_best_model", "bf16", "fp16", "seed"),
)

Flags = dict[str, Any]


def experiments(plan_file: Path) -> Iterator[tuple[str, Flags]]:
    plan = yaml.safe_load(plan_file.read_text(encoding="utf-8"))
    for turn in range(max(map(len, plan["experiments"].values()))):
        for name, seeds in plan["experiments"].items():
            data, encoder, arm = name.split("-")
            for seed in seeds[turn : turn + 1]:
                yield (
                    f"{name}-{seed}",
                    plan["data"][data] | plan["encoders"][encoder] | plan["arms"][arm] | {"seed": seed},
                )


def as_arguments(flags: Flags) -> list[str]:
    return [f"--{name}={value}" for name, value in flags.items() if name != "method"]


def resolved_settings(flags: Flags) -> Flags:
    """The flags, with the defaults that stand in for those not given."""
    method_class, config_class = METHODS[flags["method"]]
    settings = parse_settings(method_class, as_arguments(flags | {"output_dir": "unused"}))
    values = {name: getattr(settings.training, name) for name in TRAINING_FLAGS}
    for name, value in dataclasses.asdict(settings.method).items():
        values[name] = getattr(config_class, name, None) if value is None else value
    return json.loads(json.dumps({name: value for name, value in (values | flags).items() if value is not None}))


def is_current(stored: Path, flags: Flags, settings: Flags) -> bool:
    """A setting that did not exist when the record was made does not outdate it, unless the experiment gives it."""
    if not stored.exists():
        return False
    before = json.loads(stored.read_text(encoding="utf-8"))["settings"]
    return all(before.get(name) == settings.get(name) for name in {*before, *flags})


def located(path: str, data: Path, work: Path) -> Path:
    """A file of the data folder. A range of its rows is first written to a file of its own."""
    if not (cut := re.fullmatch(r"(.+)\[(\d+):(\d+)]", path)):
        return data / path
    target = work / (re.sub(r"\W+", "_", path) + ".jsonl")
    if not target.exists():
        draft = target.with_suffix(f".{os.getpid()}")
        read_pairs(data / cut[1]).select(range(int(cut[2]), int(cut[3]))).to_json(draft, force_ascii=False)
        draft.replace(target)
    return target


def write_json(path: Path, content: object) -> None:
    draft = path.with_suffix(".partial")
    draft.write_text(json.dumps(content, indent=1, sort_keys=True) + "\n", encoding="utf-8")
    draft.replace(path)


def train(flags: Flags, settings: Flags, folder: Path) -> dict[str, Any]:
    """Train in a new process, going on from the folder's last checkpoint. Returns how the run was made."""
    started = folder.with_suffix(".json")
    if not is_current(started, flags, settings):
        shutil.rmtree(folder, ignore_errors=True)
        write_json(started, {"settings": settings, "commit": commit(), "hardware": hardware()})
    origin = json.loads(started.read_text(encoding="utf-8"))
    if (folder / RESULTS_FILE).exists():
        return origin

    # Methods are compared on their own predictions. Calibration would move each one's threshold.
    flags = flags | {"calibrate": False}
    command = [
        sys.executable,
        "-m",
        "matchwise",
        "train",
        flags["method"],
        *as_arguments(flags | {"output_dir": folder}),
    ]
    resumes = any(folder.glob("checkpoint-*"))
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with folder.with_suffix(".log").open("ab") as log:
        subprocess.run([*command, "--resume_from_checkpoint"], stdout=log, stderr=log, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    # Processor time, which other work on the machine distorts less. A resumed run counts only its last part.
    origin |= {"cpu_seconds": round(seconds), "resumed": resumes}
    write_json(started, origin)
    return origin


def outcomes(folder: Path, test_file: Path) -> dict[str, Any]:
    """The run's metrics, and which test pairs it got right, one bit each, for paired tests."""
    results = json.loads((folder / RESULTS_FILE).read_text(encoding="utf-8"))
    kept = [name for name in results if name.endswith(("accuracy", "f1", "samples"))]
    (predicted,) = read_pair_files([folder / PREDICTIONS_FILE], labels=False)
    predictions = predicted.cells[predicted.columns.index("prediction")]
    labels = read_pair_files([test_file])[0].labels
    right = [int(str(found)) == label for found, label in zip(predictions, labels, strict=True) if label is not None]
    return {
        "metrics": {name: round(results[name], 5) for name in kept},
        "test_pairs_scored": len(right),
        "test_pairs_right": base64.b64encode(np.packbits(right).tobytes()).decode(),
    }


def run(name: str, flags: Flags, options: argparse.Namespace) -> None:
    record, settings = options.records / f"{name}.json", resolved_settings(flags)
    with (options.work / f"{name}.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return
        if is_current(record, flags, settings):
            return
        print(name, flush=True)
        if options.list:
            return
        paths = {flag: located(flags[flag], options.data, options.work) for flag in PATH_FLAGS if flag in flags}
        origin = train(flags | paths, settings, options.work / name)
        write_json(record, origin | outcomes(options.work / name, paths["test_file"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    data = os.environ.get("MATCHWISE_DATA")
    parser.add_argument("patterns", nargs="*", default=["*"], help="which experiments, as in 'qqp-*-42'")
    parser.add_argument("--data", type=Path, default=data, required=data is None, help="the folder of real data")
    parser.add_argument("--plan", type=Path, default=HERE / "experiments.yaml")
    parser.add_argument("--records", type=Path, default=HERE / "results" / "records")
    parser.add_argument("--work", type=Path, default=Path("runs", "experiments"), help="where models and logs go")
    parser.add_argument("--list", action="store_true", help="name what is missing, and run nothing")
    options = parser.parse_args()
    for folder in (options.work, options.records):
        folder.mkdir(parents=True, exist_ok=True)
    os.environ.setdefault("NLTK_DATA", str(options.data / "nltk_data"))
    for name, flags in experiments(options.plan):
        if any(fnmatch(name, pattern) for pattern in options.patterns):
            run(name, flags, options)


if __name__ == "__main__":
    main()
