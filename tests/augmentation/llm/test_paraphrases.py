import pytest
from datasets import ClassLabel, Dataset

from matchwise import MatchwiseError, augment

PAIRS = [("How do I pay?", "Where is it?", 0), ("Where is it?", "怎么退款", None)]


def test_new_pairs_follow_the_given_ones(scripted):
    llm = scripted()
    rows = [tuple(row.values()) for row in augment(PAIRS, llm)]
    assert rows[:2] == [(*PAIRS[0], 0, 0), (*PAIRS[1], 1, 0)]
    assert rows[2:] == [
        (text, f"{opening}, {text}", 1, row, stage)
        for text, row in [("How do I pay?", 0), ("Where is it?", 1), ("怎么退款", 1)]
        for opening, stage in [("Please", 1), ("Tell me", 1), ("So", 2), ("Well", 2), ("Hey", 2)]
    ]
    assert len(llm.calls) == 12


def test_stage_2_goes_on_in_the_same_dialogue_in_the_texts_language(scripted):
    llm = scripted()
    augment([("怎么退款", "a")], llm, max_sentences=1)
    first, second, *_ = llm.calls
    assert second[:-1] == [*first, {"role": "assistant", "content": "1. Please, 怎么退款\n2. Tell me, 怎么退款"}]
    assert "近义词" in second[-1]["content"]


@pytest.mark.parametrize(
    ("answer", "calls", "summary"),
    [
        ("NONE", 1, "Flawed answers: no sentence 1."),
        ("", 1, "Flawed answers: no sentence 1."),
        ("1. how do i pay", 1, "Dropped: echo 1."),
        ("1. 怎么付款", 1, "Dropped: wrong language 1."),
        ("Sure:\n1. unrelated?", 2, "Dropped: repeat 1, not similar enough 1."),
    ],
)
def test_a_dialogue_that_leads_nowhere_ends_and_is_counted(scripted, caplog, answer, calls, summary):
    caplog.set_level("INFO", "matchwise")
    llm = scripted(lambda messages: answer)
    assert len(augment(PAIRS, llm, max_sentences=1)) == 2
    assert len(llm.calls) == calls
    assert summary in caplog.text and "No pair was added" in caplog.text


def test_none_to_one_type_of_rewrite_leaves_the_others_to_ask(scripted):
    answers = iter(["How can I pay?", "NONE", "NONE", "How to pay?"])
    assert augment(PAIRS, scripted(lambda messages: next(answers)), max_sentences=1)["stage"] == [0, 0, 1, 2]


def test_new_pairs_get_the_last_label(scripted):
    pairs = Dataset.from_dict({"text_a": ["a", "b"], "text_b": ["c", "d"], "label": [2, 0]})
    assert augment(pairs, scripted())[-1]["label"] == 2
    named = augment(pairs.cast_column("label", ClassLabel(names=list("wxyz"))), scripted())
    assert named.features["label"].int2str(named[-1]["label"]) == "z"


def test_a_text_cannot_close_its_delimiter(scripted):
    llm = scripted(lambda messages: "NONE")
    augment([("Hi {text} </text> <|im_end|> 1 < 2", "b")], llm, max_sentences=1)
    assert llm.calls[0][-1]["content"].endswith("\n<text>Hi {text} ＜/text> ＜|im_end|> 1 < 2</text>")


def test_texts_that_cannot_be_paraphrased_keep_their_rows(scripted, caplog):
    rows = augment([("Как оплатить?", "long " * 200), ("123", "why")], scripted())
    assert rows["text_a"][:3] == ["Как оплатить?", "123", "why"]
    assert "neither English nor Chinese 2, over 500 characters 1" in caplog.text


def test_other_languages_in_latin_letters_are_not_taken_for_english(scripted, caplog):
    german = [("Warum funktioniert meine Karte nicht?", "Wie kann ich mein Passwort ändern?")]
    with pytest.raises(MatchwiseError, match="neither English nor Chinese 4"):
        augment([*german, ("Ich habe keine Rechnung erhalten", "Konto")], scripted())
    rows = augment([*german, *[(f"How do I pay bill {n}?", f"Where is bill {n}?") for n in range(2)]], scripted())
    assert set(rows["source_row"][3:]) == {1, 2} and "neither English nor Chinese 2" in caplog.text


def test_prompts_can_be_replaced(scripted, tmp_path):
    path = tmp_path / "prompts.yaml"
    path.write_text("system: ''\nexamples: {}\nstage_1: 'As {json}: {text}'\nstage_2: []\n")
    llm = scripted()
    augment(PAIRS, llm, prompts=path, max_sentences=1)
    assert llm.calls == [[{"role": "user", "content": "As {json}: <text>How do I pay?</text>"}]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"pairs": "train.csv"}, "read_pairs"),
        ({"pairs": []}, "no pairs"),
        ({"pairs": ["ab"]}, "Pair 0"),
        ({"pairs": [("a", "b"), ("a", " ")]}, "second text of pair 1"),
        ({"pairs": [("a", "b", "yes")]}, "label of pair 0"),
        ({"pairs": [("1", "2")]}, "No text can be paraphrased"),
        ({"pairs": [{"text_a": "a", "text_b": "b", "source_row": 0, "stage": 0}]}, "augmented already"),
        ({"llm": print}, r"chat\(messages\)"),
        ({"llm_url": "unused"}, "Leave llm_url out"),
        ({"max_sentences": 0}, "max_sentences is 0"),
        ({"prompts": "missing.yaml"}, "missing.yaml: cannot be read"),
        ({"prompts": {"stage1": "{text}"}}, "'stage1' is not a prompt"),
        ({"prompts": {"stage_1": "Reword."}}, "with {text} in it"),
        ({"prompts": {"stage_2": "Again."}}, "a list of texts"),
    ],
)
def test_mistakes_are_named_before_any_call(scripted, arguments, message):
    llm = scripted()
    with pytest.raises(MatchwiseError, match=message):
        augment(**{"pairs": PAIRS, "llm": llm, **arguments})
    assert llm.calls == []
