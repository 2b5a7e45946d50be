"""Each example is a pair in one string, with the two texts' own parts in braces."""

import csv
import random
import re
import runpy
import sys
from pathlib import Path

import pytest

from matchwise.lexicons.differences import Difference, compare, comparison, describe, find_differences
from matchwise.lexicons.differences.comparison import MOST_CHARACTERS
from matchwise.lexicons.quantities import number_values
from matchwise.lexicons.spans import TextSpan

LOOKALIKES = Path(__file__).parents[2] / "benchmarks" / "lookalikes"

DIFFERENT = [
    ("{Cancel|Do not cancel} my order", "negation", None, "not"),
    ("I {like|dont like} the lamp", "negation", None, "dont"),
    ("A room {with|without} a view", "negation", None, "without"),
    ("The pump {started|failed to start}", "negation", None, "failed to"),
    (
        "{The fan works but the light does not work|The fan does not work but the light works}",
        "negation",
        "not work",
        "not work",
    ),
    ("这扇门{能|不能}打开", "negation", None, "不能"),
    ("这场雨跟台风{有关|无关}", "negation", None, "无关"),
    ("Their {sixteenth|sixtieth} anniversary", "number", "sixteenth", "sixtieth"),
    ("Where is order {1234|9876}?", "number", "1234", "9876"),
    ("A table for {two|twenty-two}", "number", "two", "twenty-two"),
    ("Does it fit the Comet {4|4s}?", "number", "4", "4s"),
    ("Is the tb90{dw|dn} in stock?", "number", "90dw", "90dn"),
    ("Replace the Comet {4|4s} screen", "number", "4", "4s"),
    ("Is the Vela {12|12+} waterproof?", "number", "12", "12+"),
    ("Vela 12 Pro{| Max}怎么录屏", "number", "12 Pro", "12 Pro Max"),
    ("Does it run on Python {3.1|3.10}?", "number", "3.1", "3.10"),
    ("怎麼{開通|關閉}語音信箱", "opposite", "開通", "關閉"),
    ("怎么联系{Sony|华为}客服", "name", "Sony", "华为"),
    ("Is the {K20|K30} waterproof?", "number", "K20", "K30"),
    ("I need {a ticket|three tickets}", "number", "a", "three"),
    ("Is it open on {Monday|Friday}?", "number", "Monday", "Friday"),
    ("{Two cats and three dogs|Three cats and two dogs}", "number", "Two cats and three", "Three cats and two"),
    ("我要{三|五}张票", "number", "三", "五"),
    ("生{二|三}胎的假期", "number", "二", "三"),
    ("How do I turn the alarm {on|off}?", "opposite", "turn the alarm on", "turn the alarm off"),
    ("Was I {overbilled|underbilled}?", "opposite", "overbilled", "underbilled"),
    ("The {perks|drawbacks} of a small flat", "opposite", "perks", "drawbacks"),
    ("The meal was {👍|👎}", "opposite", "👍", "👎"),
    ("The clerk was {promoted|demoted}", "opposite", "promoted", "demoted"),
    ("The press {praised|criticised} the play", "opposite", "praised", "criticised"),
    ("怎么{绑定|解绑}手环", "opposite", "绑定", "解绑"),
    ("水位偏{高|低}怎么办", "opposite", "高", "低"),
    ("骑车{上坡|下坡}的技巧", "opposite", "上坡", "下坡"),
    ("{I owe the club|The club owes me} money", "roles", "I owe the club", "club owes me"),
    ("Can I replace {rice with barley|barley with rice}?", "roles", "rice with barley", "barley with rice"),
    ("Buses {from Ely to York|to Ely from York}", "roles", "from Ely to York", "to Ely from York"),
    ("The coach {praised|was praised by} the team", "roles", "praised the team", "praised by the team"),
    ("{他把我|我把他}删了", "roles", "他把我", "我把他"),
    ("{哥哥的老师|老师的哥哥}来了", "roles", "哥哥的老师", "老师的哥哥"),
    ("Do you ship to {Austria|Australia}?", "name", "Austria", "Australia"),
    ("hotels in {oslo|madrid}", "name", "oslo", "madrid"),
    ("{湖南|湖北}有什么特产", "name", "湖南", "湖北"),
    ("把合同寄给{张伟|李娜}", "name", "张伟", "李娜"),
    ("{How|Why} do bees dance?", "question", "How", "Why"),
    ("How {old|tall} is that tower?", "question", "How old", "How tall"),
    ("How do I {wash|fold} a tent?", "question", "wash", "fold"),
    ("渡轮{几点|在哪里}靠岸", "question", "几点", "哪里"),
    ("How do I clean a {kettle|wool rug}?", "subject", "kettle", "wool rug"),
    ("{火车票|火车}在哪里", "subject", "火车票", "火车"),
    ("怎么取消{订单|订阅}", "subject", "订单", "订阅"),
    ("Book a room{| with a balcony}", "detail", None, "balcony"),
]
SAME = [
    "Is the Comet {4s|4 S} waterproof?",
    "Is the Vela {12+|12 Plus} waterproof?",
    "Is the Comet {4's|4} case red?",
    "怎么{download|下载}发票",
    "Does Android {14|14.0} have it?",
    "Closed on March {3|3rd}",
    "It costs ${3.5|3.50}",
    "{滑鼠沒有反應|鼠标没有反应}",
    "{個人資料怎麼匯出|个人资料怎么导出}",
    "{襯衫縮水|衬衫缩水}",
    "我想{cancel|取消}订单",
    "{Two|2} tickets for {half an hour|30 minutes}",
    "It costs {1,500|fifteen hundred}",
    "Stir for {90 seconds|a minute and a half}",
    "Returns within {30 days|one month}",
    "{半个月|15天}能到吗",
    "{三|3}天能到吗",
    "{能不能退货|能退货吗}",
    "到账了{没|吗}",
    "It is {not only|both} light {but also|and} strong",
    "Is the hostel {not expensive|cheap}?",
    "The bill is {not paid|unpaid}",
    "The tap {does not work|is broken}",
    "这家店{不贵|很便宜}",
    "{Hello, could you tell me where|Where} the lift is{? Thanks!|}",
    "{请问，|}怎么退票{，谢谢|}",
    "How do I {buy|purchase} a {sofa|couch}?",
    "Where is my {reciept|receipt}?",
    "{蓝芽|蓝牙}怎么连接",
    "{怎麼修改密碼|怎么修改密码}",
    "{CAFÉ Ｗｉ-Ｆｉ|cafe wifi}",
    "{How heavy is|What is the weight of} a piano?",
    "What is {ML|machine learning}?",
    "{Tea and cake|Cake and tea} for lunch",
    "{In winter, the road closes|The road closes in winter}",
    "She was born {in Graz in 1950|in 1950 in Graz}",
    "Buses {from Ely to York|to York from Ely}",
    "Send me {last week's bill|my bill for last week}",
    "Does {salt cause rust|rust get caused by salt}?",
    "Is {tin lighter than lead|lead heavier than tin}?",
    "{猫比狗小|狗比猫大}吗",
    "{茶和咖啡|咖啡和茶}有什么区别",
    "为什么{冬天不打雷，夏天打雷|夏天打雷，冬天不打雷}",
]


def pair(example):
    return [re.sub(r"\{(.*?)\|(.*?)\}", rf"\{side}", example) for side in (1, 2)]


def quoted(difference):
    return difference.kind, *(span and span.text for span in (difference.span_a, difference.span_b))


def assert_sound(text_a, text_b):
    forward, backward = compare(text_a, text_b), compare(text_b, text_a)
    assert [Difference(one.kind, one.span_b, one.span_a) for one in backward.differences] == forward.differences
    assert 0 <= forward.overlap == backward.overlap <= 1
    assert bool(describe(forward.differences)) == bool(forward.differences)
    for difference in forward.differences:
        assert difference.span_a or difference.span_b
        for text, span in ((text_a, difference.span_a), (text_b, difference.span_b)):
            assert span is None or text[span.start : span.end] == span.text != ""


@pytest.mark.parametrize(("example", "kind", "quote_a", "quote_b"), DIFFERENT)
def test_the_first_difference_has_its_kind_and_its_words(example, kind, quote_a, quote_b):
    assert quoted(find_differences(*pair(example))[0]) == (kind, quote_a, quote_b)


@pytest.mark.parametrize("example", SAME)
def test_another_wording_is_no_difference(example):
    assert find_differences(*pair(example)) == []


@pytest.mark.parametrize("example", ["Set the timer {30s|30 seconds} ahead", "Is the Comet {64G|64GB} in stock?"])
def test_a_unit_makes_no_other_version(example):
    assert "number" not in [difference.kind for difference in find_differences(*pair(example))]


def test_a_negated_action_is_not_its_opposite():
    assert find_differences("Do not buy the shares", "Sell the shares")


def test_overlap_is_the_share_of_content_words_in_common():
    assert compare("Buy a sofa", "Purchase the couch").overlap == 1
    assert compare("red kettle", "red carpet").overlap == 0.5
    assert compare("kettle", "carpet").overlap == 0


def test_the_description_puts_the_most_telling_first():
    differences = find_differences("Cancel order 1234", "Do not cancel order 9876")
    assert describe(differences) == 'The second text says "not". The numbers differ: 1234 and 9876.'


def test_a_description_stays_short():
    spans = [TextSpan(0, 100, letter * 100) for letter in "abcdefg"]
    description = describe([Difference("detail", span, None) for span in spans])
    assert description.endswith('d…". There are 3 more differences.')
    assert len(description) < 350


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("two hundred and five", [205]),
        ("一千五", [1500]),
        ("三百二十万", [3_200_000]),
        ("二零一六年", [2016]),
        ("十分好", []),
    ],
)
def test_numbers_are_read_by_value(text, numbers):
    assert number_values(text) == numbers


@pytest.mark.parametrize("path", sorted(LOOKALIKES.glob("*_dev.tsv")), ids=lambda path: path.stem)
def test_dev_lookalikes_mostly_get_their_kind(path):
    with path.open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    right = {"0": [], "1": []}
    for row in rows:
        kinds = [one.kind for one in find_differences(row["text_a"], row["text_b"])] + ["detail"]
        wanted = {"antonym": "opposite", "role": "roles"}.get(row["kind"], row["kind"])
        right[row["label"]].append(kinds[0] == (wanted if row["label"] == "0" else "detail"))
    assert all(sum(answers) >= 0.85 * len(answers) for answers in right.values())


def test_shuffled_and_mixed_texts_keep_symmetry_and_spans():
    chance = random.Random(0)
    examples = [pair(example) for example in SAME + [example for example, *_ in DIFFERENT]]
    for _ in range(400):
        pieces = re.findall(r"[A-Za-z]+ ?|.", "".join(chance.choice(examples) + chance.choice(examples)[:1]))
        first = chance.sample(pieces, min(len(pieces), chance.randint(0, 12)))
        second = chance.sample(first, len(first))[chance.randint(0, 1) :] + chance.sample(pieces, chance.randint(0, 1))
        assert_sound("".join(first), "".join(second))


def test_any_unicode_keeps_symmetry_and_spans():
    chance = random.Random(0)
    blocks = [(0, 0x80), (0x80, 0x3000), (0x4E00, 0x5000), (0xD700, 0x10000), (0x1D400, 0x1FB00), (0, 0x110000)]
    odd = [*"İßﬃ½²㍿ﷺ٣〇\u200b\u0301\ud800 .-", "not ", "不", "1", "万", "1e9", "-0"]

    def piece():
        return chance.choice([chance.choice(odd), chr(chance.randrange(*chance.choice(blocks)))])

    for _ in range(600):
        shared, first, second = ("".join(piece() for _ in range(chance.randint(0, 6))) for _ in range(3))
        assert_sound(shared + first, second + shared)


def test_a_difference_deep_in_a_long_text_is_found():
    filler = "The shop opens at nine. " * 2000
    first, second = (f"{filler}The fee is {word}refunded. {filler}" for word in ("", "not "))
    [difference] = find_differences(first, second)
    assert (difference.kind, difference.span_b.start) == ("negation", second.index("not"))


@pytest.mark.parametrize(("first", "second"), [("a", "b"), ("not ", "no "), ("9", "8"), ("不", "万"), ("ﷺ", "㍿")])
def test_only_so_much_of_a_long_text_is_read(first, second, monkeypatch):
    lengths = []
    fold = comparison.fold
    monkeypatch.setattr(
        comparison, "fold", lambda text, parts, *rest: lengths.append(sum(map(len, parts))) or fold(text, parts, *rest)
    )
    assert_sound(first * 100_000, second * 100_000)
    assert 0 < max(lengths) <= MOST_CHARACTERS


def test_a_long_text_that_differs_throughout_ends_in_one_difference_for_the_rest():
    first, second = (" ".join(f"Item {number} is a {thing}." for number in range(5000)) for thing in ("lamp", "rug"))
    assert_sound(first, second)
    rest = [one for one in find_differences(first, second) if one.span_a and one.span_a.end == len(first)]
    assert [(one.kind, one.span_b.end) for one in rest] == [("subject", len(second))]
    assert rest[0].span_a.start <= MOST_CHARACTERS


@pytest.fixture
def benchmark(tmp_path, monkeypatch, capsys):
    """Runs the benchmark on a file of these lines."""

    def run(*lines):
        path = tmp_path / "pairs.tsv"
        path.write_text("\n".join(lines), encoding="utf-8")
        monkeypatch.setattr(sys, "argv", ["differences.py", str(path)])
        runpy.run_path(str(LOOKALIKES.parent / "differences.py"), run_name="__main__")
        return capsys.readouterr().out

    return run


def test_the_benchmark_scores_the_first_kind_of_a_file_without_labels(benchmark):
    report = benchmark("text_a\ttext_b\tkind", "Gate 1\tGate 2\tnumber", "A kettle\tA rug\tantonym")
    assert "right in 1 of 2 (50.0%) look-alikes: number 1/1, opposite 0/1" in report


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("A kettle\tA rug\tthing", "line 2: the kind is 'thing'"),
        ("\tA rug\tsubject", "line 2: a text is empty"),
        ("A\tkettle\tA rug\tsubject", "line 2 has more cells than the header"),
    ],
)
def test_the_benchmark_names_the_line_of_a_bad_row(benchmark, capsys, row, message):
    with pytest.raises(SystemExit):
        benchmark("text_a\ttext_b\tkind", row)
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("first", "second", "kinds"),
    [
        ("nowhere", "now here", ["negation"]),
        ("notable", "not able", ["subject"]),
        ("nowhere", "no where", []),
        ("nonprofit", "non profit", []),
        ("without a box", "with out a box", []),
        ("for no one", "for noone", []),
    ],
)
def test_a_space_that_makes_a_negator_is_no_typo(first, second, kinds):
    found = find_differences(f"My parcel is {first}", f"My parcel is {second}")
    assert [difference.kind for difference in found[:1]] == kinds
