from types import SimpleNamespace

from matchwise.evaluation.faq import faq_figures
from matchwise.evaluation.report import faq_report

STORED = {
    "own_phrasings": 0,
    "calibrated_on_these": False,
    "thresholds": {"source": "queries", "vouched": True, "target_precision": 0.9},
}


def reply(query, best, decision, score):
    entry = SimpleNamespace(id=best)
    fields = {"reason": None, "entry": entry, "candidates": [entry], "confidence": score}
    return SimpleNamespace(query=query, decision=decision, score=score, **fields)


def figures_of(query):
    replies = [
        reply("pay", "pay", "match", 0.9),
        reply(query, "pay", "match", 0.8),
        reply("send", "ship", "review", 0.5),
        reply("weather", "ship", "no_match", 0.1),
    ]
    return faq_figures(["pay", "ship", "ship", None], replies, ["pay", "ship", "ship", "pay"], [0.9, 0.2, 0.8, 0.3])


def test_nearest_neighbour_answers_and_refuses_as_many_queries_as_the_faq():
    figures = figures_of("ship")
    keys = ("accuracy", "coverage", "precision", "in_scope_refused", "out_of_scope_recall")
    assert [figures[key] for key in keys] == [2 / 3, 2 / 3, 0.5, 0, 1]
    assert [figures["nearest_neighbour"][key] for key in keys] == [1, 2 / 3, 1, 1 / 3, 0]
    assert figures["confusions"] == [{"entry": "ship", "taken_for": "pay", "queries": 1, "example": "ship"}]


def test_a_query_stays_text_in_the_terminal_and_on_the_page(tmp_path):
    report = faq_report(figures_of("<b>ship\x1b[2J\nit" + " now" * 100) | STORED)
    words = report.in_words()
    assert "Plain nearest neighbour beats the FAQ: 100.0% against 66.7%, though the gap may be chance." in words
    assert r"<b>ship\u001b[2J it now" in words and words.endswith("…") and max(map(len, words.splitlines())) < 120
    report.write(tmp_path / "report.html", "<i>bot")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;ship" in page and "<b>" not in page and "<i>" not in page
