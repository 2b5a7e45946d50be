import shutil

import pytest
from release.stored import EMBEDDER


@pytest.fixture
def downloaded_embedder(tmp_path, monkeypatch):
    """Makes the stored embedder `example/tiny-embedder` of the Hub, a name that is the same on every machine."""
    commit = "0" * 40
    repository = tmp_path / "hub" / "models--example--tiny-embedder"
    shutil.copytree(EMBEDDER, repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(commit, encoding="utf-8")
    # A download records the files that the repository lacks.
    (absent := repository / ".no_exist" / commit).mkdir(parents=True)
    (absent / "modules.json").touch()
    monkeypatch.setenv("SENTENCE_TRANSFORMERS_HOME", str(repository.parent))
