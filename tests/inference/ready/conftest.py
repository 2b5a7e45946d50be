import json
import shutil

import pytest
from tiny import save_tiny_nli

from matchwise.inference.ready.recipe import RECIPE_FILE, SHIPPED


@pytest.fixture(scope="session")
def nli_folder(tmp_path_factory):
    return save_tiny_nli(tmp_path_factory.mktemp("nli"), ["contradiction", "entailment", "neutral"])


@pytest.fixture
def shipped(tmp_path, monkeypatch, embedder_folder, nli_folder):
    """The shipped weights and thresholds, on tiny models."""
    for name, folder in list(SHIPPED.items()):
        copy = shutil.copytree(folder, tmp_path / "package" / name)
        recipe = json.loads((copy / RECIPE_FILE).read_text())
        recipe["embedder"] = {"name": str(embedder_folder)}
        recipe["entailment"] = recipe["entailment"] and {"name": str(nli_folder)}
        (copy / RECIPE_FILE).write_text(json.dumps(recipe))
        monkeypatch.setitem(SHIPPED, name, copy)
    return SHIPPED
