"""An export holds its embedder as a graph too, so that it needs neither a network nor torch."""

import csv
import shutil

import numpy as np
import pytest
import torch
from exports import run_without_torch
from runs import learnable
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Dense, Pooling, StaticEmbedding, Transformer
from shipped import set_source
from tiny import CHINESE_PAIRS, ENGLISH_PAIRS, liven, save_tiny_encoder, text_pairs, tiny_tokenizer

from matchwise import Matcher
from matchwise.models.embedders import Embedder
from matchwise.models.exports import Target, export_embedder
from matchwise.tables.output import write_table

pytestmark = pytest.mark.slow

PAIRS = text_pairs(ENGLISH_PAIRS + CHINESE_PAIRS)
TEXTS = [text for pair in PAIRS for text in pair]


def scores_without_torch(export, folder):
    write_table(pairs := folder / "pairs.csv", ["text_a", "text_b"], PAIRS)
    write_table(texts := folder / "texts.csv", ["text"], [[text] for text in TEXTS])
    run_without_torch(
        ["predict", export, pairs, "--output", folder / "scores.csv"],
        ["explain", export, *PAIRS[2]],
        ["search", export, texts, texts],
        ["dedupe", export, texts],
    )
    with (folder / "scores.csv").open(encoding="utf-8-sig") as file:
        return [float(row["score"]) for row in csv.DictReader(file)]


@pytest.mark.parametrize(
    ("name", "flags"), [("ready-en", "onnx --int8"), ("ready-zh", "onnx"), ("ready-zh", "openvino --int8")]
)
def test_a_ready_matcher_runs_without_torch(shipped, matchwise_command, tmp_path, name, flags):
    expected = Matcher.from_pretrained(name).score(PAIRS)
    status, _, log = matchwise_command("export", name, export := tmp_path / "export", "--format", *flags.split())
    assert status == 0 and not list(export.rglob("*.safetensors")), log
    assert scores_without_torch(export, tmp_path) == pytest.approx(expected, abs=0.05 if "int8" in flags else 1e-4)

    assert "an export already" in matchwise_command("export", export, tmp_path / "again", "--format", "onnx")[2]
    shutil.rmtree(export / "embedders")
    assert "lacks embedders/" in matchwise_command("explain", export, "a", "b")[2]


def test_an_embedder_that_the_scores_need_comes_along(dcmatch_folder, embedder_folder, matchwise_command, tmp_path):
    model, embedder = (shutil.copytree(each, tmp_path / each.name) for each in (dcmatch_folder, embedder_folder))
    Matcher.from_pretrained(model).calibrate(learnable(60), embedder=str(embedder), save_to=model)
    expected = Matcher.from_pretrained(model).score(PAIRS)
    assert matchwise_command("export", model, tmp_path / "export", "--format", "onnx")[0] == 0
    shutil.rmtree(embedder)
    assert scores_without_torch(tmp_path / "export", tmp_path) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(("kind", "dtype"), [("bert", torch.bfloat16), ("mpnet", torch.float32)])
def test_the_prompt_the_pooling_and_later_layers_are_kept(tmp_path, kind, dtype):
    encoder = Transformer(str(save_tiny_encoder(tmp_path / "encoder", kind, num_hidden_layers=1)), max_seq_length=40)
    modules = [liven(encoder), Pooling(32, include_prompt=False), Dense(32, 12)]
    settings = {"prompts": {"query": "what is "}, "truncate_dim": 8}
    SentenceTransformer(modules=modules, **settings).to(dtype).save(str(tmp_path / "source"))
    source = Embedder.load(str(tmp_path / "source"))
    export_embedder(source, tmp_path / "export", Target("onnx"), TEXTS)
    exported, texts = Embedder.load(str(tmp_path / "export")), [" Reset  my PIN ", "card " * 200]
    assert np.allclose(exported.embed(texts), source.embed(texts), atol=1e-5)
    assert exported.encoder.manifest.prompt == "what is "
    assert exported.fingerprint not in (None, source.fingerprint)


def test_static_embeddings_are_copied_beside_a_graph_and_refused_alone(shipped, matchwise_command, tmp_path):
    SentenceTransformer(modules=[StaticEmbedding(tiny_tokenizer(), embedding_dim=8)]).save(str(tmp_path / "static"))
    for folder in shipped.values():
        set_source(folder, "cosine", tmp_path / "static")
    status, _, log = matchwise_command("export", "ready-en", tmp_path / "en", "--format", "onnx")
    assert status == 0 and "runs with torch" in log
    status, _, log = matchwise_command("export", "ready-zh-fast", tmp_path / "zh", "--format", "onnx")
    assert status == 2 and "is not a transformer" in log and not (tmp_path / "zh").exists()
