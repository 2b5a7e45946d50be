"""The contract that every signal keeps, and that a new one needs only a class and a line in `SIGNALS`."""

import json
import shutil

import numpy as np
import pytest
from runs import write_pairs
from shipped import set_source
from tiny import CHINESE_PAIRS, ENGLISH_PAIRS, save_tiny_nli, text_pairs

from matchwise import Matcher, MatchwiseError
from matchwise.matcher.loading import SIGNALS, Loader
from matchwise.matcher.recipe import Source
from matchwise.matcher.signals import Features
from matchwise.progress import unwatched

PAIRS = [*text_pairs(ENGLISH_PAIRS + CHINESE_PAIRS), ("?", "👍"), ("order " * 200, "card")]
# The fixture with a tiny model for each signal that needs one.
MODELS = {"model": "dcmatch_folder", "cosine": "embedder_folder", "entailment": "nli_folder"}
# Two texts match where they end in the same digit, which a tiny random model cannot know.
ENDINGS = [(f"card {n}", f"order {n + gap}", int(gap == 10)) for n in range(10, 70) for gap in (10, 13)]


def load(name, folder=""):
    return Loader.open("ready-en-fast").signal(name, Source(str(folder)))


@pytest.mark.parametrize("name", SIGNALS)
def test_every_signal_gives_the_same_finite_features_for_a_pair_in_any_batch(name, request):
    signal, done = load(name, request.getfixturevalue(MODELS[name]) if name in MODELS else ""), []
    together = signal.measure(PAIRS, done.append)
    assert together.values and sum(done) == pytest.approx(len(PAIRS))
    assert all(column.shape == (len(PAIRS),) and np.isfinite(column).all() for column in together.values.values())
    assert (together.truncated is None) == (together.unread is None)
    if together.unread is not None:
        assert together.truncated.tolist() == [False] * (len(PAIRS) - 1) + [True] and together.unread[-2]
    for row, pair in enumerate(PAIRS):
        alone = {feature: column[0] for feature, column in signal.measure([pair], unwatched).values.items()}
        assert alone == pytest.approx({feature: column[row] for feature, column in together.values.items()}, abs=1e-4)


def test_entailment_reads_its_labels_from_the_config(nli_folder, tmp_path):
    pairs = text_pairs(ENGLISH_PAIRS)
    found = load("entailment", nli_folder).measure(pairs, unwatched).values
    assert (found["lower_entailment"] < found["higher_entailment"]).all()
    swapped = load("entailment", save_tiny_nli(tmp_path / "a", ["ENTAILMENT", "CONTRADICTION", "NEUTRAL"]))
    assert swapped.measure(pairs, unwatched).values["lower_contradiction"] == pytest.approx(found["lower_entailment"])
    assert load("entailment", save_tiny_nli(tmp_path / "b", ["not_entailment", "entailment"])).classes == {
        "entailment": 1
    }
    with pytest.raises(MatchwiseError, match="LABEL_0, LABEL_1, LABEL_2, and none is entailment"):
        load("entailment", save_tiny_nli(tmp_path / "c", ["LABEL_0", "LABEL_1", "LABEL_2"]))


class SameEnding:
    def measure(self, pairs, advance):
        advance(len(pairs))
        return Features({"same": np.array([a[-1] == b[-1] for a, b in pairs])})


@pytest.fixture(params=["a ready matcher", "a checkpoint"])
def folder(request, shipped, dcmatch_folder, monkeypatch, tmp_path):
    """A matcher whose recipe has the new signal too."""
    monkeypatch.setitem(SIGNALS, "ending", lambda loader, source: SameEnding())
    is_ready = request.param == "a ready matcher"
    folder = shutil.copytree(shipped["ready-en"] if is_ready else dcmatch_folder, tmp_path / "matcher")
    if not is_ready:
        (folder / "matchwise_recipe.json").write_text(json.dumps({"format": 2, "signals": {"model": {}}}))
    set_source(folder, "ending", "")
    return folder


def test_a_new_signal_says_why_it_has_no_weight_and_keeps_the_shortcut(folder, matchwise_command, tmp_path):
    write_pairs(pairs := tmp_path / "pairs.csv", [(f"{a}?", f"{b}?", label) for a, b, label in ENDINGS[:20]])
    if is_ready := (folder / "calibration.json").exists():
        assert "'ending' has no weight yet" in matchwise_command("predict", folder, pairs)[2]
    status, printed, log = matchwise_command("calibrate", folder, pairs)
    assert status == 0 and "The pairs all have the same 'same' of 'ending'" in log
    assert ("shortcut" in json.loads(printed)) == is_ready


def test_once_it_is_calibrated_everything_weighs_a_new_signal(folder, matchwise_command, monkeypatch, tmp_path):
    write_pairs(pairs := tmp_path / "pairs.csv", ENDINGS)
    status, printed, log = matchwise_command("calibrate", folder, pairs)
    assert status == 0 and json.loads(printed)["weights"]["ending"]["same"] > 2, log
    assert json.loads(matchwise_command("evaluate", folder, pairs, "--json", "--ready_pairs", 0)[1])["auc"] == 1
    assert matchwise_command("export", folder, tmp_path / "export", "--format", "stock")[0] == 0
    for matcher in map(Matcher.from_pretrained, (folder, tmp_path / "export")):
        results = matcher.predict([("card 24", "order 94"), ("card 24", "order 95")])
        assert [result.decision for result in results] == ["match", "no_match"]
        found = matcher.search(["card 24", "card 27"], ["order 45", "order 94", "order 41"])
        assert [result.entry for result in found] == ["order 94", None]
    assert [member.group for member in matcher.dedupe(["card 14", "card 15", "order 24"])] == [0, 1, 0]

    monkeypatch.delitem(SIGNALS, "ending")
    with pytest.raises(MatchwiseError, match="names the signal 'ending'"):
        Matcher.from_pretrained(folder)
    recipe = json.loads((folder / "matchwise_recipe.json").read_text())
    del recipe["signals"]["ending"]
    (folder / "matchwise_recipe.json").write_text(json.dumps(recipe))
    with pytest.raises(MatchwiseError, match="weighs 'ending', which this matcher does not measure"):
        Matcher.from_pretrained(folder)
