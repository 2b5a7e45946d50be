"""Small pair files for training runs, and what the runs leave."""

import csv
import json
import random
from pathlib import Path

from safetensors.torch import load_file

ROOT = Path(__file__).parents[1]
SAMPLES = ROOT / "src/matchwise/samples"
# Each method, with the flags that train it on the files of the `train` fixture.
METHODS = [("dcmatch", "--train_file pairs.csv"), ("dasa", "--train_file zh.csv --lexicon lexicon.txt")]
# The least training there is, for a test that looks at no dev score, calibration or checkpoint.
ONE_STEP = "--do_train --max_steps 1 --calibrate false --save_strategy no"
SUBJECTS = {"en": ["card", "order", "parcel"], "zh": ["密码", "订单", "账号"]}


def write_pairs(path, rows, header=("text_a", "text_b", "label")):
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])


def learnable(count, language="en", classes=2, start=0):
    """Pairs of distinct texts whose subject gives the label away."""
    question = "how do i reset" if language == "en" else "怎么修改"
    labels = random.Random(start).choices(range(classes), k=count)
    return [
        (f"{question} {SUBJECTS[language][label]} {n}", f"{SUBJECTS[language][label]} " * 3 + str(n), label)
        for n, label in enumerate(labels, start)
    ]


def texts_of(rows):
    return {row[side] for row in rows for side in ("text_a", "text_b")}


def stored(name, folder="run"):
    return json.loads(Path(folder, name).read_text(encoding="utf-8"))


def read_jsonl(path):
    return [json.loads(line) for line in Path(path).read_text(encoding="utf-8").splitlines()]


def largest_difference(first, second):
    """Between the weights of two runs' folders."""
    a, b = (load_file(Path(folder, "model.safetensors")) for folder in (first, second))
    assert a.keys() == b.keys()
    return max(float((a[name] - b[name]).abs().max()) for name in a)
