"""Shows the three steps on the bundled samples: a ready matcher, an FAQ bot, and a trained model."""

import argparse
import shutil
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

from matchwise import FAQ, Matcher, MatchwiseError, read_faq
from matchwise.cli import main as matchwise
from matchwise.tables.pairs import read_pair_files

SAMPLES = Path("src/matchwise/samples")
DEMOS = {"en": ("demo", "dcmatch", "DC-Match"), "zh": ("demo-zh", "dasa", "DASA")}


def show_pairs(matcher: Matcher, samples: Path) -> None:
    (pairs,) = read_pair_files([str(samples / "new.csv")])
    for pair in zip(pairs.text_a, pairs.text_b, strict=True):
        why = matcher.explain(*pair)
        print(f"  {why.decision:<9} {why.score:.2f}  {why.text_a}\n{'':18}{why.text_b}")
        if why.decision != "match":
            print(f"{'':18}Why: {why.summary}")


def show_answers(faq: FAQ, samples: Path) -> None:
    for reply in faq.ask((samples / "queries.txt").read_text(encoding="utf-8").splitlines()):
        said = "I do not know."
        if reply.entry:
            said = str(reply.entry.answer) if reply.decision == "match" else f"Did you mean: {reply.entry.questions[0]}"
        print(f"  {reply.decision:<9} {reply.query}\n{'':12}{said}")


def train(method: str, folder: Path) -> None:
    """A finished run is used again. What an interrupted one left is cleared first."""
    if (folder / "all_results.json").exists():
        return
    shutil.rmtree(folder, ignore_errors=True)
    log_file = folder.with_suffix(".log")
    print(f"  Training takes a minute or two. Its log is {log_file}.", flush=True)
    try:
        with log_file.open("w", encoding="utf-8") as log, redirect_stdout(log), redirect_stderr(log):
            matchwise(["train", method, f"run_scripts/configs/{folder.name}.yaml", "--output_dir", str(folder)])
    except SystemExit as end:
        if end.code:
            sys.exit(log_file.read_text(encoding="utf-8").splitlines()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("language", choices=DEMOS)
    language = parser.parse_args().language
    samples, (name, method, title) = SAMPLES / language, DEMOS[language]
    (folder := Path("runs", name)).parent.mkdir(exist_ok=True)

    print(f"1. With no data: ready-{language}\n", flush=True)
    show_pairs(Matcher.from_pretrained(f"ready-{language}"), samples)
    print(f"\n2. With an FAQ: a bot from {samples / 'faq.csv'}\n", flush=True)
    show_answers(FAQ.build(read_faq(samples / "faq.csv"), f"{folder}-bot", overwrite=True), samples)
    print(f"\n3. With labelled pairs: {title}, trained on {samples / 'train.csv'}\n", flush=True)
    train(method, folder)
    show_pairs(Matcher.from_pretrained(folder), samples)
    print("\nThe samples are synthetic. They show how the commands work, not how accurate they are.")
    print(f'To try a pair of your own, run: .venv/bin/matchwise explain ready-{language} "TEXT" "TEXT"')


if __name__ == "__main__":
    try:
        main()
    except MatchwiseError as error:
        sys.exit(str(error))
