import pytest

from matchwise.augmentation.llm.calls import Answer, Parsed, parse_sentences

PROSE = "prose around the list"


@pytest.mark.parametrize(
    ("text", "sentences", "flaw"),
    [
        ("1. A b?\n2) C d?", ["A b?", "C d?"], None),
        ('- "A b?"\n\n* **C d?**', ["A b?", "C d?"], None),
        ("1、怎么退款\n（2）“如何退钱”", ["怎么退款", "如何退钱"], None),
        ('```json\n["A, b?",\n "C \\"d\\"?"]\n```', ["A, b?", 'C "d"?'], None),
        ("<think>1. Hm.</think>\n<text>A b?</text>", ["A b?"], None),
        ("They want a paraphrase.\n1. Hm b?\n</think>\n\n1. A b?", ["A b?"], None),
        ("Hm.</think>Or so.</think>A b?", ["A b?"], None),
        ("[THINK]Hm.[/THINK]A b?", ["A b?"], None),
        ("<thinking>Hm.</thinking>\nA b?", ["A b?"], None),
        ("How about A b?\n</think>", [], "empty"),
        ("What is <think> for?", ["What is <think> for?"], None),
        ("1.5 litres is how much?", ["1.5 litres is how much?"], None),
        ("Python: how do I start?", ["Python: how do I start?"], None),
        ("Which version is better: 2 or 3?", ["Which version is better: 2 or 3?"], None),
        ("Hereditary diseases: which are common?", ["Hereditary diseases: which are common?"], None),
        ('What does x["a"] do?', ['What does x["a"] do?'], None),
        ('"A" or "B"', ['"A" or "B"'], None),
        ("None of my cards work", ["None of my cards work"], None),
        ("Sure! Here you go:\n1. A b?\n2. C d?\nHope that helps.", ["A b?", "C d?"], PROSE),
        ('Here they are: ["A b?"] Enjoy.', ["A b?"], PROSE),
        ('Here is a casual version: "A b?"', ["A b?"], PROSE),
        ("改写如下：\n如何退钱", ["如何退钱"], PROSE),
        ("NONE", [], "NONE"),
        ("1. None.", [], "NONE"),
        ("NONE\nIt is only a name.", [], "NONE"),
        ("无。", [], "NONE"),
        (" \n", [], "empty"),
        ("Here are the paraphrases:", [], "empty"),
    ],
)
def test_a_whole_answer_gives_its_sentences_and_its_flaw(text, sentences, flaw):
    assert parse_sentences(Answer(text)) == Parsed(sentences, flaw)


@pytest.mark.parametrize(
    ("text", "sentences"),
    [("1. A b?\n2. How do I", ["A b?"]), ("1. A b?\n", ["A b?"]), ("How do I", []), ("<think>Hm\nso\n", [])],
)
def test_the_unfinished_line_of_a_cut_off_answer_is_dropped(text, sentences):
    assert parse_sentences(Answer(text, is_cut_off=True)) == Parsed(sentences, "cut off")
