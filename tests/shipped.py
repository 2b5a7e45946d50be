"""A plugin with the ready matchers on tiny models."""

import json
import shutil

import pytest


def set_source(folder, signal, name, **fields):
    """Makes the recipe in `folder` take that signal from another model."""
    path = folder / "matchwise_recipe.json"
    recipe = json.loads(path.read_text())
    recipe["signals"][signal] = {"name": str(name), **fields}
    path.write_text(json.dumps(recipe))


@pytest.fixture
def shipped(tmp_path, monkeypatch, embedder_folder, nli_folder):
    """The ready matchers' own weights and thresholds, on tiny models."""
    from matchwise.matcher.recipe import SHIPPED

    for name, folder in list(SHIPPED.items()):
        monkeypatch.setitem(SHIPPED, name, shutil.copytree(folder, tmp_path / "package" / name))
        set_source(SHIPPED[name], "cosine", embedder_folder)
    set_source(SHIPPED["ready-en"], "entailment", nli_folder)
    return SHIPPED
