"""A text in a language that the matcher lacks gets `review`, and never a firm decision."""

import json

import pytest
from runs import learnable
from tiny import save_livened, tiny_dcmatch

from matchwise import Matcher

GERMAN = ("Wo ist mein Paket?", "Ich will das nicht")


def decisions(folder, pair):
    """At the two extreme thresholds, a matcher that knows the language would say `match` or `no_match`."""
    return {Matcher.from_pretrained(folder, threshold=edge).predict([pair])[0].decision for edge in (0, 1)}


@pytest.mark.parametrize(
    ("name", "pair", "warning"),
    [
        (
            "ready-en",
            ("怎么修改密码", "如何更改密码"),
            "look like Chinese, so their scores mean little, and they get `review`. Use ready-zh",
        ),
        ("ready-en", GERMAN, "another language"),
        ("ready-en", ("how do i cancel my order", GERMAN[0]), "another language"),
        ("ready-en", ("Как отменить заказ?", "Отмена заказа"), "another language"),
        ("ready-zh", ("注文を取り消したい", "注文のキャンセル"), "Japanese.*train a multilingual encoder"),
        ("ready-zh", ("how do i cancel my order", "where is my parcel"), "Use ready-en"),
    ],
)
def test_it_is_review_everywhere_and_the_summary_says_why(shipped, caplog, name, pair, warning):
    for matcher in (Matcher.from_pretrained(name, threshold=0), Matcher.from_pretrained(name)):
        why, (found,) = matcher.explain(*pair), matcher.search(pair[:1], pair[1:])
        assert (matcher.predict([pair])[0].decision, why.decision, found.decision) == ("review",) * 3
        assert why.unknown_language and "which this matcher does not know" in why.summary
        assert [member.group for member in matcher.dedupe([*pair, f" {pair[1]}!"])] == [0, 1, 1]
    assert all(part in caplog.text for part in warning.split(".*"))
    same = matcher.explain(pair[1], f"{pair[1].upper()}!")
    assert (same.decision, same.unknown_language) == ("match", False)


@pytest.mark.parametrize(
    ("name", "pair"),
    [
        ("ready-en", ("Is Narendra Modi on Instagram?", "reset wifi pasword pls help me")),
        ("ready-zh", ("vip", "怎么取消 win xp sp3 pro max plus ultra")),
    ],
)
def test_names_and_typos_are_not_another_language(shipped, caplog, name, pair):
    why = Matcher.from_pretrained(name, threshold=0).explain(*pair)
    assert (why.decision, why.unknown_language) == ("match", False) and "This matcher is for" not in caplog.text


def test_a_foreign_entry_does_not_hide_a_match(shipped):
    ranked = Matcher.from_pretrained("ready-en", threshold=0).search(["my order"], [GERMAN[0], "the pin"], top_k=2)
    assert [(hit.entry, hit.decision) for hit in ranked] == [("the pin", "match"), (GERMAN[0], "review")]


@pytest.mark.parametrize(
    ("settings", "is_known"),
    [({"language": "en"}, False), ({"language": "en", "languages": ["other"]}, True), ({}, True)],
)
def test_a_model_knows_what_it_was_trained_on_and_one_that_records_nothing_knows_all(tmp_path, settings, is_known):
    assert ("match" in decisions(save_livened(tiny_dcmatch(**settings), tmp_path), GERMAN)) == is_known


def test_a_model_knows_what_it_was_calibrated_on(tmp_path):
    folder = save_livened(tiny_dcmatch(language="en"), tmp_path)
    Matcher.from_pretrained(folder).calibrate(learnable(20), search_embedder="none", save_to=folder)
    assert decisions(folder, GERMAN) == {"review"}
    german = [(f"{GERMAN[0]} {n}", f"{GERMAN[1]} {n}", n % 2) for n in range(20)]
    Matcher.from_pretrained(folder).calibrate(german, search_embedder="none", save_to=folder)
    assert "match" in decisions(folder, GERMAN) and decisions(folder, ("怎么修改密码", "如何更改密码")) == {"review"}


def test_a_calibration_that_records_no_languages_decides_as_it_did_with_a_warning(tmp_path, caplog):
    folder = save_livened(tiny_dcmatch(language="en"), tmp_path)
    stored = {"format": 1, "temperature": 1, "biases": [0, 0], "thresholds": {"match": 0.5, "no_match": 0.5}}
    stored |= {"target_precision": 0.9, "pairs": 100, "combination": None}
    (folder / "calibration.json").write_text(json.dumps(stored))
    assert "match" in decisions(folder, GERMAN) and "so their scores mean little. For them" in caplog.text
