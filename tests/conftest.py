import gc
import logging
import os
import sys
from pathlib import Path

import pytest

pytest_plugins = ["seeds", "shipped"]

# Set before the Hub's client is imported, which reads them once.
os.environ["HF_HUB_OFFLINE"] = "1"
os.environ["HF_TOKEN_PATH"] = os.devnull
os.environ.pop("HF_TOKEN", None)


@pytest.fixture(autouse=True, scope="module")
def frozen_imports():
    """Each `Trainer` asks for full garbage collections, which would walk everything that has been imported."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real benchmarks and lexicons, which cannot be redistributed with the project."""
    folder = os.environ.get("MATCHWISE_DATA")
    if not folder:
        pytest.skip("set MATCHWISE_DATA to the folder of real data to run this test")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def encoder_folder(tmp_path_factory):
    """A tiny random BERT with its tokenizer."""
    from tiny import save_tiny_encoder

    return save_tiny_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture
def nltk_data(shared_data, monkeypatch):
    import nltk

    monkeypatch.setattr(nltk.data, "path", [str(shared_data / "nltk_data")])


@pytest.fixture
def matchwise_command(capsys):
    """Runs the command in this process, and returns its status, standard output and standard error."""
    from matchwise.cli import main

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return (stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture(scope="session", autouse=True)
def one_thread():
    """Tiny models gain nothing from threads, which fight over a busy machine's cores."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OMP_NUM_THREADS", "1")
        if torch := sys.modules.get("torch"):
            torch.set_num_threads(1)
        yield


@pytest.fixture(scope="session")
def embedder_folder(tmp_path_factory):
    """A tiny random encoder, which sentence-transformers pools by its mean."""
    from tiny import save_tiny_encoder

    return save_tiny_encoder(tmp_path_factory.mktemp("embedder"), num_hidden_layers=1)


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """No test, and no process that it starts, meets the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MATCHWISE_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def tiny_default_embedders(monkeypatch, request):
    """Stands in for the Hub's embedders. It does not import their module, which would cost every test torch."""
    if module := sys.modules.get("matchwise.models.embedders"):
        for language in list(module.DEFAULT_EMBEDDERS):
            monkeypatch.setitem(module.DEFAULT_EMBEDDERS, language, str(request.getfixturevalue("embedder_folder")))


@pytest.fixture(scope="session")
def dcmatch_folder(encoder_folder, tmp_path_factory):
    from tiny import save_livened

    from matchwise import DCMatchForSequenceClassification

    settings = {"keyword_extractor": "pattern", "language": "en", "languages": ["en", "zh"]}
    model = DCMatchForSequenceClassification.from_encoder(encoder_folder, **settings)
    return save_livened(model, tmp_path_factory.mktemp("dcmatch"))


@pytest.fixture(scope="session")
def dasa_folder(encoder_folder, tmp_path_factory):
    from tiny import LEXICON, liven

    from matchwise import DASAForSequenceMatching, DASATokenizer

    folder = tmp_path_factory.mktemp("dasa")
    tokenizer = DASATokenizer.from_encoder(encoder_folder, lexicon=LEXICON)
    settings = {
        "num_sememes": tokenizer.num_sememes,
        "width": 16,
        "sememe_width": 8,
        "graph_layers": 1,
        "language": "zh",
        "languages": ["en", "zh"],
    }
    liven(DASAForSequenceMatching.from_encoder(encoder_folder, **settings)).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


@pytest.fixture
def unsteady_hub(tmp_path):
    """A Hub on loopback that can be down, with an empty cache."""
    from unsteady_hub import unsteady_hub

    with unsteady_hub(tmp_path / "hub-cache") as hub:
        yield hub


@pytest.fixture(scope="session")
def nli_folder(tmp_path_factory):
    from tiny import save_tiny_nli

    return save_tiny_nli(tmp_path_factory.mktemp("nli"), ["contradiction", "entailment", "neutral"])


@pytest.fixture(autouse=True)
def own_log_level():
    """A command or a script sets the package's log level, which must not decide what the next test hears."""
    yield
    logging.getLogger("matchwise").setLevel(logging.NOTSET)
