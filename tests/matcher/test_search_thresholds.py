"""The model is a stand-in that reads numbers, and finds two texts the more alike the nearer theirs are."""

import shutil
from dataclasses import astuple

import numpy as np
import pytest
from runs import learnable

from matchwise import Matcher
from matchwise.matcher.calibrate import implied_labels
from matchwise.matcher.recipe import load_calibration
from matchwise.models.cross_encoder import CrossEncoder
from matchwise.models.embedders import Embedder


def number(text):
    return float(text.split()[-1]) if " " in text else 0.0


@pytest.fixture
def fit(dcmatch_folder, monkeypatch, tmp_path):
    def embed(self, texts):
        angles = np.array([number(text) for text in texts]) / 4000
        return np.column_stack([np.cos(angles), np.sin(angles)])

    def run(self, pairs, advance):
        logits = [(0, 3 * (1.2 - abs(number(a) - number(b)))) for a, b in pairs]
        return np.array(logits), np.zeros(len(pairs), dtype=bool), [None] * len(pairs)

    def calibrated(pairs, **targets):
        folder = shutil.copytree(dcmatch_folder, tmp_path / "model", dirs_exist_ok=True)
        Matcher.from_pretrained(folder).calibrate(pairs, save_to=folder, **targets)
        return Matcher.from_pretrained(folder), load_calibration(folder / "calibration.json")[0]

    monkeypatch.setattr(Embedder, "embed", embed)
    monkeypatch.setattr(CrossEncoder, "run", run)
    monkeypatch.setenv("MATCHWISE_CACHE", str(tmp_path / "cache"))
    return calibrated


def pairs_apart(count, spacing):
    """A pair is the likelier a match the nearer its numbers are. `spacing` lies between one pair and the next."""
    random = np.random.default_rng(0)
    gaps = random.uniform(0.01, 3, count)
    labels = random.random(count) < 1 / (1 + np.exp(3 * (gaps - 1.2)))
    starts = spacing * np.arange(count)
    return [(f"ask {a:.3f}", f"entry {a + gap:.3f}", int(y)) for a, gap, y in zip(starts, gaps, labels, strict=True)]


def test_wrong_entries_that_nearly_fit_raise_the_threshold_of_no_match(fit):
    _, sparse = fit(pairs_apart(600, 10))
    matcher, crowded = fit(pairs_apart(600, 1))
    assert crowded.thresholds.match == pytest.approx(sparse.thresholds.match)
    assert sparse.search.thresholds.match == pytest.approx(sparse.thresholds.match, abs=0.03)
    assert crowded.search.thresholds.no_match > sparse.search.thresholds.no_match + 0.05
    assert [found.decision for found in matcher.search(["ask 5", "ask 50"], ["entry 5.1"])] == ["match", "no_match"]


def test_unlabelled_duplicates_do_not_silence_a_search(fit):
    twins = [(a.replace("ask", "why"), b.replace("entry", "also"), y) for a, b, y in pairs_apart(300, 10)]
    matcher, _ = fit([*pairs_apart(300, 10), *twins])
    assert matcher.search(["ask 5"], ["entry 5.1"])[0].decision == "match"


@pytest.mark.parametrize(("count", "is_searched"), [(199, False), (200, True)])
def test_a_few_pairs_keep_their_own_thresholds(fit, caplog, count, is_searched):
    with caplog.at_level("INFO", "matchwise"):
        fit(pairs_apart(count, 10))
    assert ("Search is calibrated on" in caplog.text) == is_searched


def test_the_order_of_the_rows_does_not_matter(fit):
    pairs = pairs_apart(2000, 5)
    shuffled, by_label = (fit(rows)[1].search for rows in (pairs, sorted(pairs, key=lambda row: -row[2])))
    assert astuple(by_label.thresholds)[:2] == pytest.approx(astuple(shuffled.thresholds)[:2], abs=1e-3)


def test_a_target_that_the_pairs_vouch_for_is_not_lost_for_want_of_queries(fit):
    _, calibration = fit(pairs_apart(8000, 10), target_precision=0.94)
    assert calibration.search.thresholds.match == pytest.approx(calibration.thresholds.match, abs=0.03)


def test_a_fitted_ready_matcher_searches_with_the_same_scores_and_its_own_thresholds(shipped, tmp_path):
    Matcher.from_pretrained("ready-en").calibrate(learnable(400), save_to=tmp_path / "fitted")
    calibration = load_calibration(tmp_path / "fitted" / "calibration.json")[0]
    assert calibration.search.weights == calibration.weights
    matcher, (a, b, _) = Matcher.from_pretrained(tmp_path / "fitted"), learnable(1, start=900)[0]
    why, (found,) = matcher.explain(a, b), matcher.search([a], [b])
    assert (why.search_score, why.search_decision) == (pytest.approx(found.score, abs=1e-5), found.decision)


def test_labels_follow_chains_of_matches():
    pairs, is_match = [("a", "b"), ("b", "c"), ("c", "d"), ("d", "e"), ("x", "y")], np.array([1, 1, 0, 1, 0]) == 1
    assert implied_labels(pairs, is_match, [("c", "a"), ("a", "e"), ("a", "x"), ("y", "x")]) == [
        True,
        False,
        None,
        False,
    ]
