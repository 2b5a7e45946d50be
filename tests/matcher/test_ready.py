import json
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from shipped import set_base, set_source
from tiny import CHINESE_PAIRS, ENGLISH_PAIRS, text_pairs
from unsteady_hub import commit_of, files_of

from matchwise import Matcher, MatchwiseError
from matchwise.matcher.evidence import reason_for
from matchwise.matcher.loading import load_engine
from matchwise.matcher.recipe import RECIPE_FILE, SHIPPED, Recipe
from matchwise.matcher.signals import Classifier, Entailment, scores_of
from matchwise.models.hub import PINNED_REVISIONS

PAIRS = {"ready-en": text_pairs(ENGLISH_PAIRS), "ready-zh": text_pairs(CHINESE_PAIRS)}


@pytest.mark.parametrize("name", SHIPPED)
def test_a_copy_of_a_shipped_recipe_pins_its_models_and_its_calibration_names_its_data(name, tmp_path):
    Recipe.load(SHIPPED[name]).save(tmp_path)
    recipe = Recipe.load(tmp_path)
    assert all(len(source.revision) == 40 for source in recipe.signals.values() if source.name and not source.is_copied)
    if "model" in recipe.signals:
        adapter = json.loads((SHIPPED[name] / "model" / "adapter_config.json").read_text())
        assert adapter["revision"] == PINNED_REVISIONS[adapter["base_model_name_or_path"]]
    calibration = json.loads((SHIPPED[name] / "calibration.json").read_text())
    assert calibration["weights"].keys() == recipe.signals.keys()
    assert {"en": "QQP", "zh": "LCQMC"}[recipe.language] in calibration["origin"]
    assert 0 < calibration["thresholds"]["no_match"] <= calibration["thresholds"]["match"] < 1


@pytest.mark.parametrize("name", PAIRS)
def test_a_score_depends_neither_on_the_order_nor_on_the_batch(shipped, name):
    matcher, pairs = Matcher.from_pretrained(name), PAIRS[name]
    scores = matcher.score(pairs)
    assert len(set(scores.tolist())) == len(pairs)
    assert matcher.score([(b, a) for a, b in pairs]).tolist() == scores.tolist()
    assert [matcher.score([pair])[0] for pair in pairs] == pytest.approx(scores, abs=1e-5)


@pytest.mark.parametrize("name", PAIRS)
def test_explain_gives_what_search_gave(shipped, name):
    matcher, (queries, entries) = Matcher.from_pretrained(name), zip(*PAIRS[name], strict=True)
    for found in matcher.search(queries, entries, top_k=2):
        why = matcher.explain(found.query, entries[found.nearest_row])
        assert (why.score, why.decision) == (pytest.approx(found.score, abs=1e-5), found.decision)
        assert why.search_score is None and why.summary


def test_pairs_that_are_plainly_unlike_never_reach_the_model(shipped, monkeypatch):
    pairs, path, asked = PAIRS["ready-en"], shipped["ready-en"] / "calibration.json", []
    stored, read = json.loads(path.read_text()), Classifier.measure
    monkeypatch.setattr(Classifier, "measure", lambda self, *given: asked.extend(given[0]) or read(self, *given))

    def scores(cosine, score):
        path.write_text(json.dumps(stored | {"shortcut": stored["shortcut"] | {"cosine": cosine, "score": score}}))
        asked.clear()
        return Matcher.from_pretrained("ready-en").score(pairs), len(asked)

    (full, all_asked), (rough, none_asked) = scores(-1, 1), scores(2, 1)
    assert (all_asked, none_asked) == (len(pairs), 0) and (full != rough).all()
    mixed, some_asked = scores(2, float(np.median(rough)))
    assert some_asked == len(pairs) // 2
    assert mixed == pytest.approx(np.where(rough < np.median(rough), rough, full), abs=1e-5)
    engine = load_engine("ready-en")
    assert scores_of(engine.calibration, engine.measure(pairs)) == pytest.approx(mixed, abs=1e-5)


def test_an_entailment_model_reads_only_doubtful_pairs_the_second_way(
    embedder_folder, nli_folder, monkeypatch, tmp_path
):
    models = {"embedder": {"name": str(embedder_folder)}, "entailment": {"name": str(nli_folder)}}
    (tmp_path / RECIPE_FILE).write_text(json.dumps({"format": 1, "language": "en"} | models))
    pairs, add, asked = PAIRS["ready-en"], Entailment.add_other_direction, []
    engine = load_engine(str(tmp_path), calibrated=False)
    monkeypatch.setattr(
        Entailment, "add_other_direction", lambda self, *given: asked.extend(given[1]) or add(self, *given)
    )

    def doubting(*doubtful):
        return replace(engine.calibration, shortcut=replace(engine.calibration.shortcut, cosine=-1, doubtful=doubtful))

    def scores(*doubtful):
        asked.clear()
        return engine.judge(pairs, calibration=doubting(*doubtful)).probabilities[:, -1], len(asked)

    (full, all_asked), (one_way, none_asked) = scores(0, 1), scores(1, 0)
    assert (all_asked, none_asked) == (len(pairs), 0) and (full != one_way).all()
    mixed, some_asked = scores(median := np.median(one_way), 1)
    assert some_asked == len(pairs) // 2
    assert mixed == pytest.approx(np.where(one_way < median, one_way, full), abs=1e-5)
    # A calibration sees both ways of every pair, and must be fitted on the scores that will be given.
    assert scores_of(doubting(median, 1), engine.measure(pairs)) == pytest.approx(mixed, abs=1e-5)


def test_it_loads_in_silence_and_explains_by_its_two_views(shipped, matchwise_command):
    status, printed, log = matchwise_command("explain", "ready-en", "cancel my order", "track my parcel")
    assert status == 0 and "parcel" in printed and log == ""
    why = Matcher.from_pretrained("ready-en").explain("cancel my order", "do not cancel my order")
    assert "order" in [span.text for span in why.keywords_a] and why.prediction == 0
    assert why.reason == reason_for(why.keyword_probability, why.intent_probability)


def test_traditional_characters_are_simplified_except_by_an_earlier_folder(shipped, embedder_folder, tmp_path):
    matcher, pairs = Matcher.from_pretrained("ready-zh"), [("怎麼修改密碼", "取消訂單"), ("怎么修改密码", "取消订单")]
    assert len(set(matcher.score(pairs).tolist())) == 1
    assert "密碼" in [span.text for span in matcher.explain(*pairs[0]).keywords_a]
    recipe = {"format": 1, "language": "zh", "embedder": {"name": str(embedder_folder)}, "entailment": None}
    (tmp_path / RECIPE_FILE).write_text(json.dumps(recipe))
    assert len(set(Matcher.from_pretrained(tmp_path, calibrated=False).score(pairs).tolist())) == 2


def test_a_folder_that_lacks_a_signal_of_its_prior_has_no_raw_scores(embedder_folder, tmp_path):
    recipe = {"format": 1, "language": "en", "embedder": {"name": str(embedder_folder)}, "entailment": None}
    (tmp_path / RECIPE_FILE).write_text(json.dumps(recipe))
    with pytest.raises(MatchwiseError, match="needs a calibration"):
        Matcher.from_pretrained(tmp_path, calibrated=False).score([("cancel my order", "track my parcel")])


def test_every_command_takes_a_ready_matcher(shipped, matchwise_command, tmp_path):
    (pairs := tmp_path / "pairs.jsonl").write_text("\n".join(map(json.dumps, ENGLISH_PAIRS)))
    (texts := tmp_path / "texts.txt").write_text("cancel my order\nCancel my order!\ndo not cancel my order\n")
    status, printed, log = matchwise_command("predict", "ready-en", pairs)
    assert status == 0 and len(printed.splitlines()) == 5 and "QQP" not in log
    assert json.loads(matchwise_command("evaluate", "ready-en", pairs, "--json")[1])["calibrated"]
    assert matchwise_command("evaluate", "ready-en", pairs, "--report", tmp_path / "report.html")[0] == 0
    assert matchwise_command("search", "ready-en", texts, texts)[1].count("\tmatch") == 3
    assert "\t2" in matchwise_command("dedupe", "ready-en", texts)[1]
    printed = matchwise_command("explain", "ready-zh", "取消订单", "不取消订单")[1]
    assert not printed.startswith("match") and 'The second text says "不"' in printed


def test_a_folder_of_that_name_wins(dcmatch_folder, tmp_path, monkeypatch):
    shutil.copytree(dcmatch_folder, tmp_path / "ready-en")
    monkeypatch.chdir(tmp_path)
    assert Matcher.from_pretrained("ready-en").explain("a card", "a pin").keywords_a


def test_the_first_use_downloads_and_later_ones_ask_nothing(
    shipped, unsteady_hub, embedder_folder, base_folder, caplog
):
    expected = Matcher.from_pretrained("ready-en").score(PAIRS["ready-en"]).tolist()
    repos = {"someone/cosine": files_of(embedder_folder), "someone/base": files_of(base_folder)}
    repos["someone/base"] |= {"pytorch_model.bin": b"a second copy", "onnx/model.onnx": b"a third"}
    unsteady_hub.repos.update(repos)
    set_source(shipped["ready-en"], "cosine", "someone/cosine", revision=commit_of(repos["someone/cosine"]))
    set_base(shipped["ready-en"], "someone/base", commit_of(repos["someone/base"]))

    unsteady_hub.down = ["/"]
    with pytest.raises(MatchwiseError, match=r"not cached.*hf download someone/base --revision [0-9a-f]{40}"):
        Matcher.from_pretrained("ready-en")
    unsteady_hub.down = []
    assert Matcher.from_pretrained("ready-en").score(PAIRS["ready-en"]).tolist() == expected
    assert "Downloading someone/cosine, up to 1 MB" in caplog.text
    assert not re.search(r"pytorch_model|model\.onnx", str(unsteady_hub.requests))
    unsteady_hub.requests.clear()
    assert Matcher.from_pretrained("ready-en").score(PAIRS["ready-en"]).tolist() == expected
    assert not unsteady_hub.requests


@pytest.mark.parametrize("form", ["checkpoint", "stock", pytest.param("onnx", marks=pytest.mark.slow)])
def test_an_export_needs_nothing_but_its_folder(
    shipped, matchwise_command, embedder_folder, base_folder, tmp_path, unsteady_hub, form
):
    set_source(shipped["ready-en"], "cosine", shutil.copytree(embedder_folder, tmp_path / "parts" / "cosine"))
    set_base(shipped["ready-en"], shutil.copytree(base_folder, tmp_path / "parts" / "base"))
    expected = Matcher.from_pretrained("ready-en").score(PAIRS["ready-en"])
    status, printed, log = matchwise_command("export", "ready-en", tmp_path / "export", "--format", form)
    assert status == 0 and (form == "checkpoint" or "agrees with its source" in printed), log
    shutil.rmtree(tmp_path / "parts")
    exported = Matcher.from_pretrained(tmp_path / "export")
    assert exported.score(PAIRS["ready-en"]) == pytest.approx(expected, abs=1e-4)

    exported.calibrate(ENGLISH_PAIRS, save_to=tmp_path / "fitted")
    unsteady_hub.repos["someone/fitted"] = files_of(tmp_path / "fitted")
    fitted = exported.score(PAIRS["ready-en"])
    assert Matcher.from_pretrained("someone/fitted").score(PAIRS["ready-en"]) == pytest.approx(fitted, abs=1e-5)
    unsteady_hub.down = ["/"]
    assert np.isfinite(Matcher.from_pretrained("someone/fitted").score(PAIRS["ready-en"])).all()

    (tmp_path / "export" / "config.json").unlink()
    with pytest.raises(MatchwiseError, match="lacks its folder model"):
        Matcher.from_pretrained(tmp_path / "export")


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        (RECIPE_FILE, "{", "matchwise_recipe.json is damaged"),
        (
            RECIPE_FILE,
            '{"format": 1, "language": "fr", "embedder": {"name": "x"}, "entailment": null}',
            "language: Input should be",
        ),
        (RECIPE_FILE, '{"format": 3}', "has format 3"),
        (RECIPE_FILE, None, RECIPE_FILE),
        ("calibration.json", None, "calibration.json"),
        ("model/adapter_model.safetensors", None, "lacks adapter_model.safetensors"),
        ("model/adapter_model.safetensors", "cut", "adapter_model.safetensors is damaged"),
        ("model/adapter_config.json", "{", "adapter_config.json is damaged"),
    ],
)
def test_a_damaged_folder_is_refused(shipped, file, content, message):
    path = shipped["ready-zh"] / file
    path.unlink() if content is None else path.write_text(content)
    with pytest.raises(MatchwiseError, match=message):
        Matcher.from_pretrained(shipped["ready-zh"])
