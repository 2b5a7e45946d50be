from pathlib import Path

import pytest
from runs import ONE_STEP, stored
from safetensors.torch import load_file


@pytest.mark.parametrize(
    ("flags", "config", "segmenters"),
    [
        ("--no_senses --segmenters jieba", {"use_senses": False, "use_negators": True}, ["jieba"]),
        (
            "--lexicon lexicon.txt --no_negators --graph lstm --segmenters forward,jieba",
            {"use_senses": True, "use_negators": False, "graph": "lstm"},
            ["forward", "jieba"],
        ),
    ],
)
def test_dasas_variants_are_flags(train, flags, config, segmenters):
    assert train(f"--train_file zh.csv {ONE_STEP} {flags}", "dasa")[0] == 0
    assert config.items() <= stored("config.json").items()
    assert stored("tokenizer_config.json")["segmenters"] == segmenters


def test_dasa_takes_a_users_words_and_sememe_vectors(train):
    Path("words.txt").write_text("账号\t身份 符号\n", encoding="utf-8")
    Path("vectors.txt").write_text("1 3\n身份 1 2 3\n", encoding="utf-8")
    flags = "--lexicon lexicon.txt --user_lexicon words.txt --sememe_vectors vectors.txt --learning_rate 0"
    assert train(f"--train_file zh.csv {ONE_STEP} {flags}", "dasa")[0] == 0
    lexicon = stored("lexicon.json")
    identity = max(lexicon["words"]["账 号"][0])
    assert load_file("run/model.safetensors")["graph.sense_encoder.embeddings.weight"][identity].tolist() == [1, 2, 3]
