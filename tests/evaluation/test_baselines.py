import numpy as np

from matchwise.evaluation.baselines import embedder_baseline
from matchwise.models.embedders import Embedder


def test_the_embedders_threshold_never_sees_the_pairs_that_it_classes():
    def accuracy(cosines, labels):
        embedder = type("Fixed", (), {"name": "", "cosines": lambda self, pairs: cosines})()
        return embedder_baseline(embedder, [], labels, int(labels.max()), labels < 0)["accuracy"]

    chance = np.random.default_rng(0)
    ordered = chance.integers(0, 3, 60)
    assert accuracy(ordered / 3 + chance.random(60) / 10, ordered) == 1
    # Fitted on the same 20 pairs, noise would score about 0.65.
    assert np.mean([accuracy(chance.random(20), np.arange(20) % 2) for _ in range(100)]) < 0.53


def test_the_embedder_reads_texts_as_a_matcher_does(embedder_folder, monkeypatch):
    embedder, read = Embedder.load(str(embedder_folder)), []
    embed = embedder.embed
    monkeypatch.setattr(embedder, "embed", lambda texts: read.extend(texts) or embed(texts))
    embedder.cosines([("my  pass\u200bword", "修改 密码")])
    assert read == ["my password", "修改密码"]
