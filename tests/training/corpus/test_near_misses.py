from pathlib import Path

import pytest
from runs import SAMPLES, learnable, texts_of, write_pairs

from matchwise import read_pairs


@pytest.mark.parametrize("language", ["en", "zh"])
def test_near_misses_join_the_training_pairs_alone_and_label_the_views(train, trainer_rows, language):
    sample = SAMPLES / language / "train.csv"
    status, _, log = train(
        f"--train_file {sample} --max_train_samples 100 --near_misses --max_steps 3 --calibrate false"
    )
    assert status == 0 and "loss_view" in log
    given = texts_of(read_pairs(sample))
    made = trainer_rows["train"][-(len(trainer_rows["train"]) // 3) :]
    assert all(row["text_b"] not in given for row in made[:5]) and {row["label"] for row in made} == {0, 1}
    assert not texts_of(trainer_rows["train"]) & texts_of(trainer_rows["dev"])
    targets = {(row["label"], *row["view_targets"]) for row in made}
    assert {(1, 1, 1), (0, 0, 1), (0, 1, 0)} <= targets <= {(1, 1, 1), (0, 0, 1), (0, 1, 0), (0, -100, -100)}
    assert trainer_rows["train"][0]["view_targets"] == [-100, -100]


@pytest.mark.parametrize("numbers", [False, True], ids=["words alone", "with numbers"])
@pytest.mark.parametrize(("written_in", "language"), [("en", "zh"), ("zh", "en")])
def test_near_misses_in_the_wrong_language_are_refused(train, written_in, language, numbers):
    rows = [tuple(row.values()) for row in read_pairs(SAMPLES / written_in / "train.csv").to_list()[:100]]
    rows = [row for row in rows if not any(map(str.isdigit, row[0] + row[1]))]
    write_pairs("pairs.csv", rows + (learnable(10, written_in) if numbers else []))
    status, printed, log = train(f"--train_file pairs.csv --near_misses --language {language} --max_steps 1")
    assert (status, printed) == (2, "") and not Path("run").exists()
    message = log.splitlines()[-1]
    assert "near miss" in message and "pairs.csv" in message and "--language" in message
