import numpy as np
import pytest
from scipy.special import expit
from shop import ENTRIES, IN_SCOPE, OUT_OF_SCOPE

from matchwise import FAQ, MatchwiseError
from matchwise.evaluation.report import faq_report
from matchwise.faq.calibration import FAQCalibration, LabelledRankings
from matchwise.faq.ngrams import IDF
from matchwise.faq.ranking import Profile, Ranking
from matchwise.tables.faq.entries import Entry


def simulated(count, seed):
    """Queries whose best entry is the likelier right the wider its margin is. A fifth are out of scope."""
    random, profiles = np.random.default_rng(seed), [Profile(Entry(id, [id]), None, None) for id in "ab"]
    is_in_scope = random.random(count) < 0.8
    best, margins = random.normal(np.where(is_in_scope, 0.65, 0.35), 0.1), random.uniform(0, 0.25, count)
    ids = np.where(is_in_scope, np.where(random.random(count) < expit(25 * margins - 0.5), "a", "b"), None)
    rankings = [Ranking(None, profiles, np.array([top, top - gap])) for top, gap in zip(best, margins, strict=True)]
    return LabelledRankings(rankings, ids.tolist())


@pytest.mark.parametrize("target", [0.85, 0.9])
def test_the_precision_holds_on_new_queries(target):
    calibration = simulated(1500, 0).fit(np.ones(1500, dtype=bool), target, FAQCalibration())
    new = simulated(3000, 1)
    decisions = np.array([calibration.decide(ranking) for ranking in new.rankings])
    assert calibration.is_vouched and target <= new.is_right[decisions == "match"].mean() < target + 0.07
    assert (decisions[new.is_in_scope] == "no_match").mean() < 0.07
    assert (decisions[~new.is_in_scope] == "no_match").mean() > 0.8


@pytest.mark.parametrize("answer", [None, "An answer."])
def test_by_default_a_tie_gets_review_however_high_its_score(answer):
    profiles = [Profile(Entry(id, [id], answer), None, None) for id in "ab"]
    default = FAQCalibration.default_for([profile.entry for profile in profiles])
    tie, clear = (Ranking(None, profiles, np.array([0.8, rival]), ngram_cosine=0.7) for rival in (0.8, 0.6))
    assert (default.decide(tie), default.decide(clear)) == ("review", "match")


def test_a_calibration_is_kept_and_reaches_other_readers(faq, folder):
    other = FAQ.open(folder)
    assert other.evaluate(IN_SCOPE)["thresholds"]["source"] == "defaults"
    summary = faq.calibrate(IN_SCOPE + OUT_OF_SCOPE)
    figures = other.evaluate(IN_SCOPE + OUT_OF_SCOPE)
    assert summary["vouched"] and summary.items() >= figures["thresholds"].items()
    assert figures["calibrated_on_these"] and figures["decisions"]["match"] == summary["answered"]
    assert figures["out_of_scope_recall"] == 1 and figures["precision"] >= 0.9


def test_the_faqs_own_phrasings_are_no_evidence(faq):
    phrasings = [(question, entry.id) for entry in faq.entries() for question in entry.questions]
    alone, padded = (faq.calibrate(IN_SCOPE[:8] + more) for more in ([], phrasings * 5))
    assert not padded["vouched"] and padded["no_match_score"] == pytest.approx(alone["no_match_score"])
    assert not faq.calibrate(phrasings * 5, replace=True)["vouched"]


def test_a_few_queries_vouch_for_nothing(faq, caplog):
    summary = faq.calibrate(IN_SCOPE[:8], target_precision=0.95)
    assert (summary["vouched"], summary["match_confidence"]) == (False, 0.95)
    assert "cannot vouch" in caplog.text and "No query is out of scope" in caplog.text
    assert "did not show its precision" in faq_report(faq.evaluate(IN_SCOPE)).in_words()


def test_a_calibration_says_what_the_earlier_thresholds_did(faq, caplog):
    caplog.set_level("INFO", "matchwise")
    first = faq.calibrate(IN_SCOPE + OUT_OF_SCOPE)
    caplog.clear()
    assert faq.calibrate(IN_SCOPE + OUT_OF_SCOPE, target_precision=0.9999)["answered"] < first["answered"]
    assert f"The earlier thresholds answered {first['answered']}, and were right for {first['right']}." in caplog.text


@pytest.mark.parametrize(
    ("queries", "message"),
    [
        ([("why", "cancel_order"), ("how", "cancel")], "Labelled query 1: no entry has the id 'cancel'"),
        (OUT_OF_SCOPE, "every query is out of scope"),
        (["why"], "Labelled query 0"),
        ([], "no labelled queries"),
    ],
)
def test_bad_labelled_queries_are_refused(faq, queries, message):
    with pytest.raises(MatchwiseError, match=message):
        faq.calibrate(queries)


def test_the_figures_count_what_ask_decides(faq):
    mislabelled = [("cancel my order", "track_parcel"), ("where is my parcel", None)]
    right = [{"query": "reset my password", "entry": "reset_password"}, ("change my pin", "change_pin")]
    figures = faq.evaluate([*mislabelled, *right, ("hello", None)])
    expected = {"queries": 5, "out_of_scope": 2, "own_phrasings": 4, "accuracy": 2 / 3, "coverage": 1}
    expected |= {"precision": 1 / 2, "answered_rightly": 2 / 3, "out_of_scope_recall": 1 / 2}
    assert {key: figures[key] for key in expected} == pytest.approx(expected)
    assert figures["nearest_neighbour"]["accuracy"] == pytest.approx(2 / 3)
    assert [(row["entry"], row["taken_for"]) for row in figures["confusions"]] == [
        ("track_parcel", "cancel_order"),
        (None, "track_parcel"),
    ]


def test_the_evaluation_says_when_nearest_neighbour_wins(faq):
    # One phrasing is lost in the mean of its entry, beside an entry that has only texts like it.
    faq.add([{"id": "1", "questions": ["why is it not long", *(f"zebra {n} jazz" for n in range(9))]}])
    faq.add([{"id": "2", "questions": ["why is it long", "why is it not"]}])
    figures = faq.evaluate([("why is it not long , why", "1")])
    assert (figures["accuracy"], figures["nearest_neighbour"]["accuracy"]) == (0, 1)
    assert "Plain nearest neighbour beats the FAQ: 100.0% against 0.0%, though" in faq_report(figures).in_words()


def test_check_finds_an_overlap_and_a_misplaced_phrasing(faq):
    assert faq.check() == []
    twin = {"id": "parcel_tracking", "questions": ["where is the parcel", "track my parcel", "how do i track parcel"]}
    faq.add([twin, ENTRIES[8] | {"questions": [*ENTRIES[8]["questions"], "reset the password"]}])
    found = [(finding.kind, finding.entry, finding.other_entry, finding.phrasing) for finding in faq.check()]
    assert found[0][:3] == ("overlap", "track_parcel", "parcel_tracking")
    assert next(each for each in found if each[0] == "misplaced")[1:] == (
        "gift_voucher",
        "reset_password",
        "reset the password",
    )


def test_a_calibration_on_a_few_queries_does_not_replace_one_on_many(faq):
    thresholds = faq.calibrate(IN_SCOPE + OUT_OF_SCOPE)
    with pytest.raises(MatchwiseError, match=r"fitted on 96 labelled queries, and only 3 .*--replace"):
        faq.calibrate(IN_SCOPE[:3])
    assert thresholds.items() >= faq.evaluate(IN_SCOPE[:3])["thresholds"].items()
    assert not faq.calibrate(IN_SCOPE[:3], replace=True)["vouched"]


def test_the_work_of_a_check_is_linear_in_an_entrys_phrasings(faq, monkeypatch):
    def texts_read_with(count):
        faq.put({"id": "big", "questions": [*(f"track parcel {n}" for n in range(count)), "reset the password"]})
        texts = []
        with monkeypatch.context() as patch:
            patch.setattr(IDF, "vector", lambda idf, text, vector=IDF.vector: texts.append(text) or vector(idf, text))
            assert ("misplaced", "reset the password") in [(found.kind, found.phrasing) for found in faq.check()]
        return len(texts)

    assert texts_read_with(400) < 2 * texts_read_with(200)
