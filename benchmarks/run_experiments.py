"""Runs the experiments of experiments.yaml that have no record, or whose settings have changed since their record.

It may be killed at any time: the next start resumes. Several copies may run at once, and share out the work.
"""

import argparse
import fcntl
import json
import os
import resource
import shutil
import subprocess
import sys
import time
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import experiment_outcomes
import torch
from experiment_data import with_files
from experiment_plan import (
    EMBEDDER,
    PLAN,
    RECORDS,
    SCRIPTS,
    Flags,
    as_arguments,
    experiments,
    is_current,
    read_plan,
    resolved_settings,
)
from machine import add_data_option, add_precision_option, commit, hardware, precision_flags

from matchwise.storage.atomic import write_text
from matchwise.training.output_folder import RESULTS_FILE

LAUNCHED = {"dcmatch": SCRIPTS / "run_glue_dcmatch.py", "dasa": SCRIPTS / "run_dasa.py"}


def write_json(path: Path, content: object) -> None:
    write_text(path, json.dumps(content, indent=1, sort_keys=True) + "\n")


def _origin(settings: Flags, bf16: bool = False) -> dict[str, Any]:
    return {
        "settings": settings | {"bf16": bf16 or settings.get("bf16", False)},
        "commit": commit(),
        "hardware": hardware(),
    }


def train(flags: Flags, settings: Flags, folder: Path, bf16: bool) -> dict[str, Any]:
    """Train in a new process, going on from the folder's last checkpoint. Returns how the run was made."""
    started = folder.with_suffix(".json")
    if not is_current(started, flags, settings):
        shutil.rmtree(folder, ignore_errors=True)
        write_json(started, _origin(settings, bf16))
    origin = json.loads(started.read_text(encoding="utf-8"))
    if (folder / RESULTS_FILE).exists():
        return origin

    # Methods are compared on their own predictions. Calibration would move each one's threshold.
    flags = flags | {"calibrate": False} | precision_flags(origin["settings"]["bf16"])
    # One process, since more would multiply the batch.
    launcher = [sys.executable, "-m", "accelerate.commands.launch", "--num_processes=1"]
    launcher.append(f"--num_cpu_threads_per_process={torch.get_num_threads()}")
    command = [*launcher, LAUNCHED[flags["method"]], *as_arguments(flags | {"output_dir": folder})]
    resumes = any(folder.glob("checkpoint-*"))
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with folder.with_suffix(".log").open("ab") as log:
        if subprocess.run([*command, "--resume_from_checkpoint"], stdout=log, stderr=log).returncode:
            sys.exit(f"The run failed. Its log is {log.name}.")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    # Processor time, which other work on the machine distorts less. A resumed run counts only its last part.
    origin |= {"cpu_seconds": round(seconds), "resumed": resumes}
    write_json(started, origin)
    return origin


def run(name: str, flags: Flags, options: argparse.Namespace) -> None:
    record, settings = options.records / f"{name}.json", resolved_settings(flags)
    with (options.work / f"{name}.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return
        if is_current(record, flags, settings):
            return
        print(name, file=sys.stdout if options.list else sys.stderr, flush=True)
        if options.list:
            return
        flags, folder = with_files(flags, options.data, options.work), options.work / name
        if flags["method"] == EMBEDDER:
            start = time.process_time()
            outcome = experiment_outcomes.of_embedder(flags)
            origin = _origin(settings) | {"cpu_seconds": round(time.process_time() - start)}
        else:
            origin = train(flags, settings, folder, options.bf16)
            is_the_papers = name.rpartition("-")[0] in read_plan(options.plan)["papers"]
            outcome = experiment_outcomes.of_run(folder, flags, is_the_papers)
        write_json(record, origin | outcome)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="which experiments, as in 'qqp-*-42'")
    add_data_option(parser)
    add_precision_option(parser)
    parser.add_argument("--plan", type=Path, default=PLAN)
    parser.add_argument("--records", type=Path, default=RECORDS)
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
