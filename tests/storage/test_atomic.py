import subprocess
import sys

import pytest

from matchwise import MatchwiseError
from matchwise.storage.atomic import atomic_folder

KILLED_WRITER = """
import os, pathlib, sys
from matchwise.storage.atomic import atomic_folder
with atomic_folder(pathlib.Path(sys.argv[1])) as draft:
    (draft / "weights").write_text("half")
    os._exit(9)
"""


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def test_the_next_write_removes_a_killed_writers_draft_but_not_a_live_one(tmp_path):
    assert subprocess.run([sys.executable, "-c", KILLED_WRITER, tmp_path / "killed"]).returncode == 9
    assert len(list(tmp_path.rglob("weights"))) == 1
    with atomic_folder(tmp_path / "slow") as draft:
        (draft / "weights").write_text("whole")
        with atomic_folder(tmp_path / "quick"):
            pass
    assert names_in(tmp_path) == ["quick", "slow"] and names_in(tmp_path / "slow") == ["weights"]


def test_a_used_folder_gives_way_only_when_told_to_and_all_is_well(tmp_path):
    (folder := tmp_path / "model").mkdir()
    (folder / "old").touch()
    with pytest.raises(MatchwiseError, match="not an empty folder"), atomic_folder(folder):
        pass
    with pytest.raises(KeyError), atomic_folder(folder, replace=True):
        raise KeyError
    assert names_in(folder) == ["old"]
    with atomic_folder(folder, replace=True) as draft:
        (draft / "new").touch()
    assert names_in(tmp_path) == ["model"] and names_in(folder) == ["new"]
