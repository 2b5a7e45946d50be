"""A plugin with the ready matchers on tiny models."""

import json
import shutil

import pytest


@pytest.fixture
def shipped(tmp_path, monkeypatch, embedder_folder, nli_folder):
    """The ready matchers' own weights and thresholds, on tiny models."""
    from matchwise.matcher.ready.recipe import RECIPE_FILE, SHIPPED

    for name, folder in list(SHIPPED.items()):
        copy = shutil.copytree(folder, tmp_path / "package" / name)
        recipe = json.loads((copy / RECIPE_FILE).read_text())
        recipe["embedder"] = {"name": str(embedder_folder)}
        recipe["entailment"] = recipe["entailment"] and {"name": str(nli_folder)}
        (copy / RECIPE_FILE).write_text(json.dumps(recipe))
        monkeypatch.setitem(SHIPPED, name, copy)
    return SHIPPED
