import pickle
import sys
from dataclasses import replace

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from tiny import CHINESE_PAIRS, LEXICON, liven, save_tiny_encoder, text_pairs
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import AutoTokenizer, DataCollatorWithPadding, TokenizersBackend

from matchwise import DASACollator, DASAForSequenceMatching, DASATokenizer, MatchwiseError
from matchwise._modeling import lattice, segmenters
from matchwise._modeling.layers_dasa import Lattice
from matchwise._modeling.lexicon import NEGATOR_SEMEME, Lexicon
from matchwise._modeling.negators import NEGATORS
from matchwise._modeling.tokenization_dasa import analyser_of

BRIDGE = "南京市长江大桥"
AWKWARD_TEXTS = [
    "我的iPhone 15 Pro不能充值100元",
    "ＡＢＣ１２３，請問無法退款嗎",
    "退款😀👨‍👩‍👧了",
    "退\x00款\x1f\t\n了\u200b",
    "\x00",
    "改",
    "龘靐齉",
    "[SEP] [PAD]",
    "怎么修改密码" * 20,
]


@pytest.fixture(scope="module")
def model(encoder_folder):
    return liven(DASAForSequenceMatching.from_encoder(encoder_folder, width=16)).eval()


def reach(tokenizer, text):
    """For each word of `text`, the words that it reaches."""
    inputs = tokenizer(text, "我", return_tensors="pt")
    sides = torch.stack([inputs["sentence_ids"] == 1, inputs["sentence_ids"] == 2], dim=1)
    lattice = Lattice.build(inputs["attention_mask"], sides, inputs["word_tokens"], inputs["word_boundaries"])
    solid = "".join(filter(str.isalnum, text))
    names = [solid[start:end] for start, end in inputs["word_boundaries"][0, :-1].tolist()]
    rows = lattice.reachable()[0, :-1]
    assert not rows[:, -1].any(), "no word reaches the other sentence"
    return {name: {names[j] for j in row.nonzero().flatten()} - {name} for name, row in zip(names, rows, strict=True)}


def two_paths(folder):
    lexicon = {word: [["义"]] for word in ("南京市", "长江", "大桥", "南京", "市长", "江大桥")}
    return DASATokenizer.from_encoder(folder, lexicon=lexicon, segmenters=["forward", "backward"])


BRIDGE_REACH = {
    "南京": {"市长", "江大桥"},
    "南京市": {"长江", "大桥"},
    "市长": {"江大桥"},
    "长江": {"大桥"},
    "江大桥": set(),
    "大桥": set(),
}


def test_two_paths_give_six_nodes_that_reach_only_along_edges(encoder_folder):
    assert reach(two_paths(encoder_folder), BRIDGE) == BRIDGE_REACH


def test_tokens_that_cross_words_keep_the_lattice_whole(tmp_path):
    pieces = ["<unk>", "<pad>", "<s>", "</s>", "▁", "南", "京市长", "江大", "桥", "我"]
    backend = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], unk_id=0))
    backend.pre_tokenizer = pre_tokenizers.Metaspace()
    backend.post_processor = processors.RobertaProcessing(("</s>", 3), ("<s>", 2))
    TokenizersBackend(tokenizer_object=backend, pad_token="<pad>", unk_token="<unk>").save_pretrained(tmp_path)
    assert reach(two_paths(tmp_path), BRIDGE) == BRIDGE_REACH


def test_words_meet_across_characters_that_have_no_token(tokenizer):
    assert reach(tokenizer, "取消 \x00 订单") == {"取消": {"订单"}, "订单": set()}


def test_a_word_reaches_the_end_of_a_long_sentence(encoder_folder):
    text = "".join(chr(0x9F00 + index) for index in range(50))
    assert reach(two_paths(encoder_folder), text)[text[0]] == set(text[1:])


def test_truncation_keeps_the_part_of_a_word_and_drops_the_negators_that_it_cut(tokenizer):
    inputs = tokenizer("取消订单不能", "我", truncation=True, max_length=7)
    assert inputs["word_tokens"] == [[1, 3], [3, 4], [5, 6]]
    assert inputs["negator_counts"] == [0, 0]


def test_a_word_that_holds_a_negator_gets_its_sememe(tokenizer):
    def senses(text):
        return [[sememe for sememe in sense if sememe] for sense in tokenizer(text, "?")["sense_sememes"]]

    [[able]] = analyser_of(tokenizer).lexicon.senses("不能")
    assert senses("不能") == [[NEGATOR_SEMEME, able]]
    assert senses("别") == [[NEGATOR_SEMEME]]
    assert senses("别人") == [[]]


@torch.no_grad()
def test_awkward_texts_score_the_same_alone_and_in_a_batch(tokenizer, model):
    collator = DASACollator(tokenizer, max_length=24)
    rows = [{"text_a": a, "text_b": b} for a in AWKWARD_TEXTS for b in (a, "怎么修改密码")]
    together = model(**collator(rows)).logits
    assert together.isfinite().all()
    torch.testing.assert_close(
        together, torch.cat([model(**collator([row])).logits for row in rows]), atol=1e-4, rtol=0
    )


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(
        st.text(st.characters(codec="utf-8") | st.sampled_from("不能 取消订单_"), max_size=30), min_size=2, max_size=2
    )
)
def test_any_text_gives_a_finite_score(tokenizer, model, texts):
    assert model(**tokenizer(*texts, truncation=True, max_length=24, return_tensors="pt")).logits.isfinite().all()


def test_every_way_of_batching_gives_the_same_inputs(tokenizer):
    first, second = ([row[side] for row in CHINESE_PAIRS] for side in ("text_a", "text_b"))
    expected = tokenizer(first, second, padding=True)
    assert tokenizer(list(zip(first, second, strict=True)), padding=True) == expected
    singles = [tokenizer(a, b) for a, b in zip(first, second, strict=True)]
    for batch in (DataCollatorWithPadding(tokenizer)(singles), DASACollator(tokenizer)(singles)):
        assert {name: values.tolist() for name, values in batch.items()} == expected


@torch.no_grad()
def test_left_padding_changes_nothing_but_the_encoders_positions(tmp_path):
    # RoBERTa's positions do not count padding.
    folder = save_tiny_encoder(tmp_path, "roberta")
    model = liven(DASAForSequenceMatching.from_encoder(folder, width=16)).eval()
    tokenizer = DASATokenizer.from_encoder(folder, lexicon=LEXICON)
    expected = model(**DASACollator(tokenizer)(CHINESE_PAIRS)).logits
    tokenizer.padding_side = "left"
    pairs = text_pairs(CHINESE_PAIRS)
    for batch in (DASACollator(tokenizer)(CHINESE_PAIRS), tokenizer(pairs, padding=True, return_tensors="pt")):
        torch.testing.assert_close(model(**batch).logits, expected, atol=1e-4, rtol=0)


def test_it_is_saved_with_its_lexicon_and_segmenters(encoder_folder, tmp_path):
    tokenizer = two_paths(encoder_folder)
    tokenizer.save_pretrained(tmp_path / "first")
    AutoTokenizer.from_pretrained(tmp_path / "first").save_pretrained(tmp_path / "second")
    for copy in (DASATokenizer.from_pretrained(tmp_path / "second"), pickle.loads(pickle.dumps(tokenizer))):
        assert copy.segmenters == ["forward", "backward"]
        assert copy(BRIDGE, "不 How") == tokenizer(BRIDGE, "不 How")
    (tmp_path / "first" / "lexicon.json").unlink()
    with pytest.raises(MatchwiseError, match=r"no lexicon\.json"):
        AutoTokenizer.from_pretrained(tmp_path / "first")


def test_a_saved_tokenizer_keeps_the_negator_rules_that_it_was_built_with(encoder_folder, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys.modules[Lexicon.__module__], "NEGATORS", replace(NEGATORS, entries=["[改]"]))
        two_paths(encoder_folder).save_pretrained(tmp_path)
    assert DASATokenizer.from_pretrained(tmp_path)("改", "不能")["negator_counts"] == [1, 0]


def test_each_training_sentence_is_segmented_once_and_a_server_forgets(encoder_folder, monkeypatch, tmp_path):
    analysed, segment = [], lattice.Analyser.segment
    monkeypatch.setattr(lattice.Analyser, "segment", lambda self, text: analysed.append(text) or segment(self, text))
    monkeypatch.setenv("MATCHWISE_CACHE", str(tmp_path))
    monkeypatch.setattr(lattice, "_REMEMBERED_SENTENCES", 2)
    collator = DASACollator(two_paths(encoder_folder))
    texts = [row[side] for row in CHINESE_PAIRS for side in ("text_a", "text_b")]
    collator.prepare(texts)
    for _ in range(2):
        collator(CHINESE_PAIRS)
    assert analysed == texts
    for number in range(50):
        collator.tokenizer(str(number), "我")
    assert len(analyser_of(collator.tokenizer)._sentences) <= 2


def test_mistakes_name_their_fix(encoder_folder, tokenizer, model, monkeypatch):
    with pytest.raises(MatchwiseError, match="lexicon=FILE"):
        DASATokenizer.from_encoder(encoder_folder)
    with pytest.raises(MatchwiseError, match="no segmenter 'jiba'"):
        DASATokenizer.from_encoder(encoder_folder, lexicon=LEXICON, segmenters=["jiba"])
    with pytest.raises(MatchwiseError, match="needs a DASATokenizer"):
        DASACollator(AutoTokenizer.from_pretrained(encoder_folder))
    with pytest.raises(MatchwiseError, match="both texts"):
        model(**tokenizer("怎么修改密码", return_tensors="pt"))
    with pytest.raises(MatchwiseError, match=r"num_sememes=tokenizer\.num_sememes"):
        DASAForSequenceMatching.from_encoder(encoder_folder, num_sememes=3)(**DASACollator(tokenizer)(CHINESE_PAIRS))
    monkeypatch.setitem(sys.modules, "spacy_pkuseg", None)
    with pytest.raises(MatchwiseError, match="pip install"):
        DASATokenizer.from_encoder(encoder_folder, lexicon=LEXICON, segmenters=["pkuseg=missing"])


@pytest.mark.parametrize("name", ["jieba", "forward", "backward", "words", "thulac", "snownlp"])
def test_a_segmenters_spans_slice_back_to_the_whole_input(name):
    segment = segmenters.load_segmenter(name, Lexicon.build(LEXICON).finder)
    for text in [*AWKWARD_TEXTS, " 怎么  修改 密码 ", ""]:
        assert "".join("".join(text[start:end].split()) for start, end in segment(text)) == "".join(text.split())
    assert segment("修改密码") == ([(0, 1), (1, 2), (2, 3), (3, 4)] if name == "words" else [(0, 2), (2, 4)])


def test_pkuseg_reads_a_model_folder(tmp_path):
    import spacy_pkuseg

    corpus = tmp_path / "corpus.txt"
    corpus.write_text("怎么 修改 密码\n如何 取消 订单\n" * 20, encoding="utf-8")
    spacy_pkuseg.train(str(corpus), str(corpus), str(tmp_path / "model"), train_iter=3)
    segment = segmenters.load_segmenter(f"pkuseg={tmp_path / 'model'}", Lexicon.build(LEXICON).finder)
    assert segment(" 怎么修改  密码") == [(1, 3), (3, 5), (7, 9)]
    with pytest.raises(MatchwiseError, match="holds no pkuseg model"):
        segmenters.load_segmenter(f"pkuseg={tmp_path}", Lexicon.build(LEXICON).finder)
