import pytest

from matchwise.augmentation.llm.calls import Answer, parse_sentences


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ("1. A b?\n2) C d?", ["A b?", "C d?"]),
        ('- "A b?"\n\n* **C d?**', ["A b?", "C d?"]),
        ("1、怎么退款\n（2）“如何退钱”", ["怎么退款", "如何退钱"]),
        ('```json\n["A, b?",\n "C \\"d\\"?"]\n```', ["A, b?", 'C "d"?']),
        ("<think>1. Hm.</think>\n<text>A b?</text>", ["A b?"]),
        ("They want a paraphrase.\n1. Hm b?\n</think>\n\n1. A b?", ["A b?"]),
        ("Hm.</think>Or so.</think>A b?", ["A b?"]),
        ("[THINK]Hm.[/THINK]A b?", ["A b?"]),
        ("<thinking>Hm.</thinking>\nA b?", ["A b?"]),
        ("How about A b?\n</think>", []),
        ("What is <think> for?", ["What is <think> for?"]),
        ("1.5 litres is how much?", ["1.5 litres is how much?"]),
        ("Python: how do I start?", ["Python: how do I start?"]),
        ("Which version is better: 2 or 3?", ["Which version is better: 2 or 3?"]),
        ("Hereditary diseases: which are common?", ["Hereditary diseases: which are common?"]),
        ('What does x["a"] do?', ['What does x["a"] do?']),
        ('"A" or "B"', ['"A" or "B"']),
        ("None of my cards work", ["None of my cards work"]),
        ("Sure! Here you go:\n1. A b?\n2. C d?\nHope that helps.", ["A b?", "C d?"]),
        ('Here they are: ["A b?"] Enjoy.', ["A b?"]),
        ('Here is a casual version: "A b?"', ["A b?"]),
        ("改写如下：\n如何退钱", ["如何退钱"]),
        ("NONE", []),
        ("1. None.", []),
        ("NONE\nIt is only a name.", []),
        ("无。", []),
        (" \n", []),
        ("Here are the paraphrases:", []),
    ],
)
def test_a_whole_answer_gives_its_sentences(text, sentences):
    assert parse_sentences(Answer(text)) == sentences


@pytest.mark.parametrize(
    ("text", "sentences"),
    [("1. A b?\n2. How do I", ["A b?"]), ("1. A b?\n", ["A b?"]), ("How do I", []), ("<think>Hm\nso\n", [])],
)
def test_the_unfinished_line_of_a_cut_off_answer_is_dropped(text, sentences):
    assert parse_sentences(Answer(text, is_cut_off=True)) == sentences
