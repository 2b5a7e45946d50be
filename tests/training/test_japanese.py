import json
from pathlib import Path

import pytest
from runs import stored, write_pairs

from matchwise import FAQ, Matcher

THINGS = ["注文", "カード", "配送", "退会"]
PAIRS = [
    (f"{a}を{number}回取り消したい", f"{b}を{number}回やめる", int(a == b))
    for number in (1, 2)
    for a, other in zip(THINGS, THINGS[1:] + THINGS[:1], strict=True)
    for b in (a, other)
]


@pytest.fixture
def train_japanese(train, steady_encoder):
    write_pairs("ja.csv", PAIRS)
    Path("ja.txt").write_text("取り消す\tstop\nやめる\tstop\n", encoding="utf-8")
    files = f"--train_file ja.csv --validation_file ja.csv --model_name_or_path {steady_encoder} --max_steps 1"
    return lambda method, flags="": train(f"{files} {flags}", method)


@pytest.mark.parametrize(("method", "flags"), [("dasa", "--lexicon ja.txt"), ("dcmatch", "")])
def test_both_methods_train_explain_and_are_evaluated(train_japanese, matchwise_command, method, flags):
    status, _, log = train_japanese(method, flags)
    assert status == 0 and "Language: Japanese (detected" in log and "sudachi" in log
    assert stored("config.json")["language"] == "ja" and "two short Japanese texts" in Path("run/README.md").read_text()
    why = Matcher.from_pretrained("run").explain("注文をやめる", "注文をやめない")
    assert "only differences in digits" in why.summary
    assert method != "dasa" or [negator.text for negator in why.negators_b] == ["ない"]
    status, out, log = matchwise_command("evaluate", "run", "ja.csv", "--robustness", "--json")
    assert status == 0 and "only for English and Chinese" in json.dumps(json.loads(out)) and "look like" not in log


@pytest.mark.parametrize(
    ("method", "flags", "message"),
    [
        ("dasa", "", "wn-data-jpn.tab, with --lexicon"),
        ("dcmatch", "--near_misses", "no near misses for the language 'ja'"),
        ("auto", "", "there is none for Japanese"),
    ],
)
def test_what_japanese_lacks_is_said(train_japanese, method, flags, message):
    status, _, log = train_japanese(method, flags)
    assert status == 2 and message in log


def test_an_faq_answers_and_says_what_its_guard_cannot_see(tmp_path, caplog):
    questions = ["パスワードを変更したい", "送料は無料ですか", "注文を取り消したい"]
    faq = FAQ.build([{"questions": [question]} for question in questions], tmp_path / "bot", tune=False)
    typo, greeting = faq.ask(["パスワードを変更したいです", "こんにちは"])
    assert typo.candidates[0].id == questions[0] and (greeting.decision, greeting.reason) == ("no_match", "greeting")
    assert "The guard has no rules for this language" in caplog.text
