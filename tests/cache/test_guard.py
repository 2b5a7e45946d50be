import csv
import random
from pathlib import Path

import pytest

from matchwise.cache.guard import is_same_request

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


def wrong_hits(path, **dialect):
    with path.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t", **dialect))
    assert rows
    pairs = [[row[side].replace("\\n", "\n") for side in ("text_a", "text_b")] for row in rows if row["label"] == "0"]
    return [(a, b) for a, b in pairs if is_same_request(a, b) or is_same_request(b, a)]


@pytest.mark.parametrize("name", ["prompts/en_dev", "prompts/zh_dev", "lookalikes/en_dev", "lookalikes/zh_dev"])
def test_no_pair_that_differs_is_the_same_request(name):
    assert wrong_hits(BENCHMARKS / f"{name}.tsv", quoting=csv.QUOTE_NONE) == []


@pytest.mark.parametrize("folder", ["cache", "pairs", "answers"])
def test_nor_is_any_of_the_shared_cases(shared_data, folder):
    if not (paths := list((shared_data.parent / "cases" / folder).glob("*.tsv"))):
        pytest.skip("there is no folder of cases beside MATCHWISE_DATA")
    assert [pair for path in paths for pair in wrong_hits(path)] == []


@pytest.mark.parametrize(
    ("stored", "asked"),
    [
        ("Hello, could you tell me how to descale a kettle? Thanks!", "how do I descale a kettle"),
        ("I can't log in", "I cannot sign in."),
        ("What colour is a ripe mango?", "What color is a ripe mango?"),
        ("How do I renew my libary card?", "How do I renew my library card?"),
        ("Is 3 litres enough?", "Is three liters enough?"),
        ("In winter, can I prune roses?", "Can I prune roses in winter?"),
        ("Is green tea or black tea stronger?", "Is black tea or green tea stronger?"),
        ("Where can I buy a sofa?", "Where can I purchase a couch?"),
        ("What is the capital of Peru?", "Peru's capital city?"),
        ("Please translate to Dutch: I bought a sofa", "Translate to Dutch: I bought a sofa"),
        ("It goes by post.\nQuestion: How do I pay?\nAnswer:", "It goes by post.\nQuestion: How can I pay?\nAnswer:"),
        ("请问水壶怎么除垢？谢谢", "如何除垢水壶"),
        ("孕妇能不能喝咖啡", "孕婦可以喝咖啡嗎"),
        ("红茶和绿茶有什么区别", "绿茶跟红茶的区别是什么"),
    ],
)
def test_a_difference_that_is_accounted_for_is_none(stored, asked):
    assert is_same_request(stored, asked) and is_same_request(asked, stored)


@pytest.mark.parametrize(
    "words",
    [
        "How do I send the blue parcel from Oslo to my aunt",
        "我 想 从 北京 寄 包裹 给 姑姑",
        "Wie schicke ich das blaue Paket an meine Tante",
        "как отправить синюю посылку моей тёте",
    ],
)
def test_an_unknown_word_or_symbol_is_a_miss_wherever_it_stands(words):
    words = words.split()
    for extra in ("zorb", "not", "only", "7", "%", "!=", "(", "$", "🙂", "再", "ñ"):
        for place in range(len(words) + 1):
            assert not is_same_request(" ".join(words), " ".join([*words[:place], extra, *words[place:]]))


@pytest.mark.parametrize(
    ("used", "mentioned", "words"),
    [
        ("Why is my {} so loud?", "Why is there a u in {}?", ("neighbour", "neighbor")),
        ("Who invented the {}?", "Who coined {}?", ("automobile", "car")),
        ("{}怎么保存", "哪里的人说{}", ("地瓜", "红薯")),
    ],
)
def test_a_word_may_be_replaced_where_it_is_used_but_not_where_it_is_talked_about(used, mentioned, words):
    assert is_same_request(*map(used.format, words)) and not is_same_request(*map(mentioned.format, words))


def test_any_two_texts_can_be_compared_either_way_round():
    pieces = (
        "a an 1 1,000 one the of or and to from @how @any ~x § How can I ? . , ' - 的 和 怎么 一 万 吗 \n 😀".split(" ")
    )
    rng = random.Random(0)
    for _ in range(300):
        words = rng.choices(pieces, k=rng.randint(0, 8))
        a, b = " ".join(words), " ".join(rng.sample(words, len(words)))
        assert is_same_request(a, a) and is_same_request(a, b) == is_same_request(b, a)


@pytest.mark.parametrize(
    ("stored", "asked"),
    [
        ("How do I merge two accounts?", "How can I combine two accounts?"),
        ("How much does a vet earn?", "How much money does a vet make?"),
        ("It goes by post.\nQ: Can I swap my seat?", "It goes by post.\nQ: Can I switch my seat?"),
        ("怎么赶走鸽子", "如何驱赶鸽子"),
    ],
)
def test_a_synonym_that_no_list_has_is_left_to_the_model(stored, asked):
    assert is_same_request(stored, asked, lambda *_: True) and is_same_request(asked, stored, lambda *_: True)
    assert not is_same_request(stored, asked) and not is_same_request(stored, asked, lambda *_: False)


@pytest.mark.parametrize(
    ("stored", "asked"),
    [
        ("Can I swap a gift for my wife?", "Can I switch a gift from my wife?"),
        ("Can I swap seats and meals?", "Can I switch seats or meals?"),
        ("Can I swap my seat?", "Must I switch my seat?"),
        ("Can I swap my seat?", "Can I not switch my seat?"),
        ("Can I swap my seat?", "Can I switch my seats?"),
        ("Can I swap my seat?", "Can I swap my window seat?"),
        ("Can I swap two seats?", "Can I switch three seats?"),
        ("Can I swap my seat in Oslo?", "Can I switch my seat in Bergen?"),
        ("Who swaps my seat?", "Who switched my seat?"),
        ("How do I swap a dog with a cat?", "How do I switch a cat with a dog?"),
        ("How much is the room?", "How big is the room?"),
        ("Show my average sales", "Show my median sales"),
        ("How do I spell swap?", "How do I spell switch?"),
        ("How do I swap items in Python?", "How do I switch items in Python?"),
        ("怎么赶走鸽子和猫", "怎么驱赶鸽子或猫"),
        ("北京怎么赶走鸽子", "上海怎么驱赶鸽子"),
    ],
)
def test_no_model_can_vouch_for_what_models_are_blind_to(stored, asked):
    assert not is_same_request(stored, asked, lambda *_: True) and not is_same_request(asked, stored, lambda *_: True)
