"""The tab that asks the FAQ."""

import gradio as gr
from markupsafe import Markup

from matchwise.faq.results import Candidate, Reply
from matchwise.serving.page.parts import act, aside, card, paragraph, typed
from matchwise.serving.service import Answering, QueryJob

_SUGGESTIONS = 3
_REASONS = {
    "negation": "It is close to a known question, but one of the two has a “not”.",
    "opposite": "It is close to a known question, but asks for the opposite.",
    "roles": "It is close to a known question, but the other way round.",
    "number": "It is close to a known question, but has another number.",
    "name": "It is close to a known question, but has another name.",
    "matcher": "It is close to a known question, but seems to mean something else.",
    "unread": "It is close to a known question, but differs in a part that the bot could not read.",
    "greeting": "That is a greeting, and asks nothing.",
    "noise": "That does not look like a question.",
}


def ask_tab(answering: Answering) -> None:
    query = gr.Textbox(label="A customer's question")
    button, result = gr.Button("Ask", variant="primary"), gr.HTML()

    def ask(text: str) -> Markup:
        return _shown(answering.run([QueryJob(typed(text, "a question"), _SUGGESTIONS)])[0])

    act([button.click, query.submit], ask, query, result)


def _shown(reply: Reply) -> Markup:
    reason = [paragraph(_REASONS.get(reply.reason, reply.reason))] if reply.reason else []
    if reply.decision == "match":
        best = reply.candidates[0]
        return card("match", "Answer", paragraph(_answer(best)), aside(f"The nearest phrasing is “{best.phrasing}”."))
    if reply.decision == "review":
        item = Markup("<li><b>{}</b><br>{}</li>")
        items = Markup().join(item.format(own.phrasing, _answer(own)) for own in reply.candidates)
        return card("review", "Not sure. Did you mean one of these?", *reason, Markup("<ol>{}</ol>").format(items))
    nearest = [aside(f"The nearest phrasing is “{own.phrasing}”.") for own in reply.candidates[:1]]
    return card("no_match", "No answer", *(reason or [paragraph("Nothing in the FAQ answers that.")]), *nearest)


def _answer(candidate: Candidate) -> str:
    return candidate.answer or f"The entry “{candidate.id}” has no answer yet."
