"""The two tabs for trying a model: Compare, for a matcher, and Ask, for an FAQ."""

from functools import partial
from typing import Any

import gradio as gr
from markupsafe import Markup

from matchwise.errors import MatchwiseError
from matchwise.faq.answerer import Reply
from matchwise.faq.changes import Change
from matchwise.lexicons.spans import TextSpan
from matchwise.serving.page.review import VERDICTS, marked
from matchwise.serving.page.widgets import Updates, act, aside, brief, card, edit_faq, in_browser, paragraph, typed
from matchwise.serving.service import Answering, Matching, PairJob, QueryJob
from matchwise.tables.faq.entries import Entry
from matchwise.tables.faq.marks import Mark, Marks, Verdict

_HEADINGS = {"match": "They mean the same", "review": "Not sure: a person should look", "no_match": "They differ"}
_EXAMPLES = {
    "en": {
        "Other words": ("How do I reset my password?", "How can I change a password that I forgot?"),
        "A “not”": ("Cancel my order", "Do not cancel my order"),
        "Another number": ("Where is order 1234?", "Where is order 9876?"),
        "The other way round": ("Flights from Paris to Rome", "Flights from Rome to Paris"),
    },
    "zh": {
        "Other words": ("怎么修改密码", "如何更改密码"),
        "A “not”": ("我想取消订单", "我不想取消订单"),
        "Another number": ("订单1234可以退款吗", "订单9876可以退款吗"),
        "The other way round": ("从北京到上海的航班", "从上海到北京的航班"),
    },
}
_SUGGESTIONS = 3
_REASONS = {
    "negation": "It is close to a known question, but one of the two has a “not”.",
    "opposite": "It is close to a known question, but asks for the opposite.",
    "roles": "It is close to a known question, but the other way round.",
    "number": "It is close to a known question, but has another number.",
    "name": "It is close to a known question, but has another name.",
    "matcher": "It is close to a known question, but seems to mean something else.",
    "unread": "It is close to a known question, but differs in a part that the bot could not read.",
    "unchecked": "It is close to a known question, but in this language the bot cannot check how the two differ.",
    "language": "It is in a language that the bot does not know.",
    "marked_wrong": "Its nearest entry was marked as a wrong answer to this question, or to one like it.",
    "marked_out_of_scope": "This question, or one like it, was marked as out of scope.",
    "greeting": "That is a greeting, and asks nothing.",
    "noise": "That does not look like a question.",
}


def compare_tab(matching: Matching) -> None:
    with gr.Row():
        first = gr.Textbox(label="First text", min_width=260, elem_id="first-text")
        second = gr.Textbox(label="Second text", min_width=260, elem_id="second-text")
    button, result = gr.Button("Compare", variant="primary"), gr.HTML()
    triggers = [button.click, first.submit, second.submit]
    gr.Markdown("Or try an example:")
    with gr.Row():
        for name, (text_a, text_b) in _EXAMPLES.get(matching.engine.language or "en", {}).items():
            triggers.append(gr.Button(name, size="sm", min_width=140).click)
            in_browser(triggers[-1], {first: text_a, second: text_b})

    def compare(text_a: str, text_b: str) -> Updates:
        why: Any = matching.run([PairJob((typed(text_a, "both texts"), typed(text_b, "both texts")), True)])[0]
        parts = [
            paragraph(why.summary),
            _marked(text_a, [difference.span_a for difference in why.differences]),
            _marked(text_b, [difference.span_b for difference in why.differences]),
            aside(f"The score is {why.score:.2f}, on a scale from 0 to 1."),
        ]
        return {result: card(why.decision, _HEADINGS[why.decision], *parts)}

    in_browser([first.change, second.change], {result: ""})
    act(triggers, compare, [first, second], [result], [result], about=[first, second])


def ask_tab(answering: Answering, editable: bool) -> None:
    faq, query = answering.faq, gr.Textbox(label="A customer's question", elem_id="query")
    button, result = gr.Button("Ask", variant="primary"), gr.HTML()
    offered = gr.Radio([], label="Did you mean one of these?", elem_classes="rows", visible="hidden")
    # The id of the entry whose answer is shown.
    shown, notice = gr.Textbox(visible="hidden"), gr.HTML()
    cleared = {result: "", shown: "", offered: gr.update(choices=[], value=None, visible="hidden")}

    def ask(text: str) -> Updates:
        (reply,) = answering.run([QueryJob(typed(text, "a question"), _SUGGESTIONS)])
        updates = cleared | {result: _reply_card(reply)}
        if reply.decision == "review":
            choices = [(brief(candidate.phrasing), candidate.id) for candidate in reply.candidates]
            return updates | {offered: gr.update(choices=choices, value=None, visible=True)}
        return updates | {shown: reply.entry.id if reply.entry else ""}

    def open_suggestion(id: str, _: str) -> Updates:
        if (entry := faq.get(id)) is None:
            raise MatchwiseError("Someone has deleted that entry.")
        return {result: card("match", "Answer", paragraph(_answer(entry))), shown: id}

    def plan(verdict: Verdict, text: str, id: str | None) -> tuple[Change, list[str]]:
        if not id and verdict != "out_of_scope":
            raise MatchwiseError("Ask a question, or choose a suggestion, so that an answer is shown.")
        return faq.preview(Marks([Mark(typed(text, "a question"), verdict, id or None)])), []

    def commit(change: Change, *_: str) -> Updates:
        faq.apply(change)
        return cleared | {notice: marked(*change.marks.given)}

    # Not at `input`, which a box skips for text that is pasted or composed.
    in_browser(query.change, cleared | {notice: ""})
    in_browser([button.click, query.submit], {notice: ""})
    act([button.click, query.submit], ask, [query], list(cleared), [result], about=[query])
    act(offered.input, open_suggestion, [offered, query], [result, shown], [result], about=[offered, query])
    if editable:
        with gr.Row():
            buttons = {verdict: gr.Button(label, size="sm", min_width=90) for verdict, label in VERDICTS.items()}
        for verdict, each in buttons.items():
            edit_faq([each.click], partial(plan, verdict), commit, [query, shown], list(cleared), notice, about=[query])


def _marked(text: str, spans: list[TextSpan | None]) -> Markup:
    parts, done = [], 0
    for start, end in sorted((span.start, span.end) for span in spans if span):
        if end > (start := max(start, done)):
            parts.append(Markup("{}<mark>{}</mark>").format(text[done:start], text[start:end]))
            done = end
    return Markup('<p class="text">“{}{}”</p>').format(Markup().join(parts), text[done:])


def _reply_card(reply: Reply) -> Markup:
    reason = [paragraph(_REASONS.get(reply.reason, reply.reason))] if reply.reason else []
    nearest = [
        aside(f"The nearest {'sentence' if best.passage else 'phrasing'} is “{best.passage or best.phrasing}”.")
        for best in reply.candidates[:1]
    ]
    if reply.decision == "match" and reply.entry:
        return card("match", "Answer", paragraph(_answer(reply.entry)), *nearest)
    if reply.decision == "review":
        return card("review", "Not sure", *(reason or [paragraph("No entry fits well enough. Choose one below.")]))
    return card("no_match", "No answer", *(reason or [paragraph("Nothing in the FAQ answers that.")]), *nearest)


def _answer(entry: Entry) -> str:
    return entry.answer or f"The entry “{entry.id}” has no answer yet."
