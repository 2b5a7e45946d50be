from pathlib import Path


def test_the_users_own_files_are_not_overwritten(train):
    Path("errors.py").write_text("mine")
    assert "would overwrite errors.py" in train("--train_file pairs.csv --output_dir .")[2]
