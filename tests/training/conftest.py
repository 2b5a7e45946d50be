import shutil
from pathlib import Path

import pytest
from runs import SUBJECTS, learnable, write_pairs
from tiny import LEXICON, save_tiny_encoder

from matchwise import MatchingTrainer
from matchwise.training import model_source


@pytest.fixture(scope="session")
def steady_encoder(tmp_path_factory):
    """Large weights and no dropout, so that it learns in a few dozen steps."""
    no_dropout = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}
    return save_tiny_encoder(
        tmp_path_factory.mktemp("encoder"), initializer_range=0.1, num_hidden_layers=1, **no_dropout
    )


@pytest.fixture
def train(matchwise_command, steady_encoder, tmp_path, monkeypatch):
    """Runs `matchwise train` in this process, in a folder that holds pairs.csv, zh.csv and lexicon.txt."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(model_source, "DEFAULT_ENCODERS", dict.fromkeys(SUBJECTS, str(steady_encoder)))
    write_pairs("pairs.csv", learnable(40))
    write_pairs("zh.csv", learnable(40, "zh"))
    lines = [f"{word}\t{' '.join(sense)}\n" for word, senses in LEXICON.items() for sense in senses]
    Path("lexicon.txt").write_text("".join(lines), encoding="utf-8")

    def run(flags, method="dcmatch"):
        return matchwise_command("train", method, "--output_dir", "run", "--num_train_epochs", "1", *flags.split())

    return run


@pytest.fixture(scope="session")
def finished_runs(tmp_path_factory):
    return tmp_path_factory.mktemp("finished")


@pytest.fixture
def trained(train, finished_runs):
    """Puts a finished run into `run`. The flags are trained once, and later tests get a copy under the same name."""

    def copy_of(name, flags, method="dcmatch"):
        if (kept := finished_runs / name).exists():
            shutil.copytree(kept, "run")
        else:
            assert train(flags, method)[0] == 0
            shutil.copytree("run", kept)

    return copy_of


@pytest.fixture
def trainer_of(train, monkeypatch):
    """Runs the command up to its first step, and gives its trainer."""

    def stop(trainer, *_):
        raise InterruptedError(trainer)

    def build(*arguments, command=train):
        with monkeypatch.context() as patch, pytest.raises(InterruptedError) as stopped:
            patch.setattr(MatchingTrainer, "train", stop)
            command(*arguments)
        return stopped.value.args[0]

    return build


@pytest.fixture
def trainer_rows(monkeypatch):
    """The training and dev rows that reach the trainer."""
    rows, start = {}, MatchingTrainer.train

    def record(self, *arguments):
        rows.update(train=self.train_dataset.to_list(), dev=self.eval_dataset.to_list())
        return start(self, *arguments)

    monkeypatch.setattr(MatchingTrainer, "train", record)
    return rows
