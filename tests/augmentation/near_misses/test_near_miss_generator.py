import re
import subprocess
import sys
from collections import Counter
from itertools import permutations, product

import pytest
from runs import ROOT

from matchwise import MatchwiseError
from matchwise.augmentation.near_misses import make_near_misses
from matchwise.augmentation.near_misses.generator import KINDS, SECOND_EDITS
from matchwise.augmentation.near_misses.word_order import read_frames
from matchwise.evaluation.robustness import with_wordnet_synonyms

FRAMES = {
    "en": ["How do I buy a car in {} in {} days?", "Why does it cost {1} dollars to fly from {0} to Oslo?"],
    "zh": ["在{}怎么购买{}张机票", "为什么不能买从{}到宁波的{}点的火车票", "{}和宁波有什么区别，我想住{}天"],
}
CITIES = {"en": ["Paris", "Tokyo", "Rome", "Delhi", "Boston"], "zh": ["北京", "上海", "成都", "武汉", "西安"]}
TEXTS = {
    language: [frame.format(city, number) for frame, city, number in product(frames, CITIES[language], range(2, 22))]
    for language, frames in FRAMES.items()
}


@pytest.mark.parametrize("language", ["en", "zh"])
def test_pairs_are_balanced_distinct_and_spread(language):
    texts = TEXTS[language]
    pairs = make_near_misses(texts, language, count=100, seed=0)

    assert Counter(pair.is_match for pair in pairs) == {True: 50, False: 50}
    assert {pair.kind for pair in pairs} == set(KINDS)
    assert len({pair.row for pair in pairs}) == 100
    assert all(texts[pair.row] == pair.text != pair.edited for pair in pairs)
    views = {(pair.kind, pair.is_match, pair.breaks) for pair in pairs}
    assert {("role", False, "intent"), ("name", False, "subject"), ("typo", True, None)} <= views


@pytest.mark.parametrize("language", ["en", "zh"])
def test_frames_add_pairs_about_word_order_under_both_labels(language):
    pairs = make_near_misses(TEXTS[language], language, count=200, seed=0, frames=True)

    framed = [pair for pair in pairs if pair.row is None]
    assert {(pair.kind, pair.is_match) for pair in framed} == {("role", False), ("reorder", True)}
    assert 25 < len(framed) < 50
    assert sum(pair.is_match for pair in pairs) == 100
    assert make_near_misses([], language, count=10, seed=0, frames=True) == []


@pytest.mark.parametrize("language", ["en", "zh"])
def test_every_wording_of_a_frame_has_each_slot_once(language):
    for frame in read_frames(language):
        assert len(set(frame.fillers)) == len(frame.fillers) > 1
        assert all(wording.count("{a}") == wording.count("{b}") == 1 for wording in frame.wordings)


@pytest.mark.parametrize("language", ["en", "zh"])
def test_no_frame_can_give_a_text_of_the_look_alike_pairs(language):
    files = (ROOT / "benchmarks/lookalikes").glob(f"{language}_*.tsv")
    measured = {cell.lower() for file in files for cell in re.split(r"[\t\n]", file.read_text(encoding="utf-8"))}
    framed = {
        wording.format(a=a, b=b).lower()
        for wordings, fillers, _ in read_frames(language)
        for wording, (a, b) in product(wordings, permutations(fillers, 2))
    }
    assert len(measured) > 500
    assert not framed & measured


def test_few_texts_give_fewer_pairs_still_balanced_and_distinct():
    pairs = make_near_misses(TEXTS["en"][:2] * 2, "en", count=1000, seed=0)

    assert 4 < len(pairs) == len({(pair.text, pair.edited) for pair in pairs}) < 1000
    assert sum(pair.is_match for pair in pairs) * 2 == len(pairs)


@pytest.mark.parametrize("kind", ["typo", "politeness", "format"])
def test_a_surface_edit_is_as_likely_under_either_label(kind):
    assert KINDS[kind].share + SECOND_EDITS[True].get(kind, 0) == pytest.approx(SECOND_EDITS[False][kind])


def test_a_seed_gives_the_same_pairs_in_another_process_without_torch():
    texts = TEXTS["en"][::5]
    program = (
        "import sys; from matchwise.augmentation.near_misses import make_near_misses;"
        f"print(make_near_misses({texts!r}, 'en', count=40, seed=1), 'torch' in sys.modules)"
    )
    output = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout

    pairs = make_near_misses(texts, "en", count=40, seed=1)
    assert output.strip() == f"{pairs} False"
    assert pairs != make_near_misses(texts, "en", count=40, seed=2)


@pytest.mark.parametrize("language", ["en", "zh"])
def test_odd_texts_do_no_harm(language):
    odd = ["", " ", "a", "好", "🙂🙂", "why 为什么 ٣ ² İİİİ 3\x00\r\n\ud800", r"How do I \1 {} 2?", "buy 买 " * 800]
    pairs = make_near_misses(odd, language, count=100, seed=0)

    assert {pair.row for pair in pairs} == {5, 6}
    assert make_near_misses([], language, count=10, seed=0) == []


@pytest.mark.parametrize(
    ("language", "settings", "message"),
    [
        ("fr", {}, "only for en and zh"),
        ("ja", {}, "only for en and zh"),
        ("zh", {"antonyms": ["wordnet"]}, "are English"),
        ("en", {"antonyms": ["words.txt", "relations.txt"]}, "are Chinese"),
        ("zh", {"antonyms": ["words.txt", "missing.txt"]}, "Cannot read .*missing.txt"),
    ],
)
def test_bad_settings_are_refused(language, settings, message):
    with pytest.raises(MatchwiseError, match=message):
        make_near_misses([], language, **{"count": 2, "seed": 0, **settings})


def test_german_gets_no_english_edits(caplog):
    assert make_near_misses(["Wo kann ich Hunde und Katzen kaufen?"], "en", count=20, seed=0, frames=True) == []
    assert "neither English nor Chinese" in caplog.text


def has_antonym(antonym, *arguments, **resources):
    pairs = make_near_misses(*arguments, count=20, seed=0, **resources)
    return any(pair.kind == "antonym" and antonym in pair.edited.lower() for pair in pairs)


def test_hownet_adds_antonyms(tmp_path):
    lexicon, relations = tmp_path / "words.txt", tmp_path / "relations.txt"
    lexicon.write_text("谦逊\t谦虚\n傲慢\t傲慢\n", encoding="utf-8")
    relations.write_text("modest|谦虚 antonym arrogant|傲慢\n", encoding="utf-8")

    assert has_antonym("傲慢", ["他为人很谦逊"], "zh", antonyms=[str(lexicon), str(relations)])
    assert not has_antonym("傲慢", ["他为人很谦逊"], "zh")


def test_wordnet_adds_antonyms(nltk_data):
    assert has_antonym("invisible", ["Is it visible?"], "en", antonyms=["wordnet"])
    assert not has_antonym("invisible", ["Is it visible?"], "en")


def test_wordnet_synonyms_replace_a_word_or_give_none(nltk_data):
    swapped, *unchanged = with_wordnet_synonyms(["Where is my sofa?", "Who is he?", "", "你好"])

    assert swapped in {"Where is my couch?", "Where is my lounge?"}
    assert unchanged == [None, None, None]


def test_a_missing_wordnet_is_an_error(monkeypatch):
    monkeypatch.setattr("nltk.data.path", [])
    with pytest.raises(MatchwiseError, match="needs WordNet"):
        make_near_misses(["Is it visible?"], "en", count=2, seed=0, antonyms=["wordnet"])
