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


def set_base(folder, name, revision=None):
    """Makes the adapter of the matcher in `folder` name another encoder."""
    path = folder / "model" / "adapter_config.json"
    changes = {"base_model_name_or_path": str(name), "revision": revision}
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def _tiny_base():
    from tiny import DEBERTA_V3, tiny_config
    from transformers import AutoModelForSequenceClassification

    labels = dict(enumerate(["entailment", "neutral", "contradiction"]))
    no_dropout = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}
    config = tiny_config("deberta-v2", **DEBERTA_V3, **no_dropout, id2label=labels)
    return AutoModelForSequenceClassification.from_config(config)


@pytest.fixture(scope="session")
def base_folder(tmp_path_factory):
    """The NLI model under the tiny adapters."""
    from tiny import save_livened

    return save_livened(_tiny_base(), tmp_path_factory.mktemp("base"))


@pytest.fixture(scope="session")
def tiny_package(tmp_path_factory, embedder_folder, base_folder):
    """A random model must not outweigh the rules, so it is added with a small weight to the fast matcher's."""
    from tiny import save_tiny_adapter

    from matchwise.matcher.recipe import SHIPPED

    package = tmp_path_factory.mktemp("package")
    for language, tagger in (("en", "pattern"), ("zh", "jieba")):
        name = f"ready-{language}"
        set_source(shutil.copytree(SHIPPED[f"{name}-fast"], package / f"{name}-fast"), "cosine", embedder_folder)
        folder = shutil.copytree(package / f"{name}-fast", package / name)
        for path in folder.iterdir():
            path.write_text(path.read_text().replace(f"{name}-fast", name))
        set_source(folder, "model", name, is_copied=True)
        save_tiny_adapter(folder / "model", base_folder, language=language, keyword_extractor=tagger)
        calibration = json.loads((folder / "calibration.json").read_text())
        calibration["weights"]["model"] = {"log_odds": 0.05}
        calibration["shortcut"] = {"signal": "model", "cosine": 0.5, "score": 0.1, "features": {"log_odds": -6.0}}
        (folder / "calibration.json").write_text(json.dumps(calibration))
    return package


@pytest.fixture
def shipped(tmp_path, monkeypatch, tiny_package):
    """Each ready matcher's folder, which a test may change."""
    from matchwise.matcher.recipe import SHIPPED

    for name in list(SHIPPED):
        monkeypatch.setitem(SHIPPED, name, shutil.copytree(tiny_package / name, tmp_path / "package" / name))
    return SHIPPED


@pytest.fixture
def trainable_base(shipped, tmp_path):
    """Puts a base with small weights under `ready-en`. With livened ones, it learns in few steps only by luck."""
    from tiny import tiny_tokenizer

    folder = tmp_path / "trainable-base"
    _tiny_base().save_pretrained(folder)
    tiny_tokenizer().save_pretrained(folder)
    set_base(shipped["ready-en"], folder)
