"""The tab that compares two texts."""

from functools import partial
from typing import Any

import gradio as gr
from markupsafe import Markup

from matchwise.lexicons.spans import TextSpan
from matchwise.serving.page.parts import act, aside, card, paragraph, typed
from matchwise.serving.service import Matching, PairJob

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


def compare_tab(matching: Matching) -> None:
    with gr.Row():
        first, second = (gr.Textbox(label=label, min_width=260) for label in ("First text", "Second text"))
    button, result = gr.Button("Compare", variant="primary"), gr.HTML()

    def compare(text_a: str, text_b: str) -> Markup:
        why: Any = matching.run([PairJob((typed(text_a, "both texts"), typed(text_b, "both texts")), True)])[0]
        return card(
            why.decision,
            _HEADINGS[why.decision],
            paragraph(why.summary),
            _marked(text_a, [own.span_a for own in why.differences]),
            _marked(text_b, [own.span_b for own in why.differences]),
            aside(f"The score is {why.score:.2f}, on a scale from 0 to 1."),
        )

    def show(text_a: str, text_b: str) -> tuple[Markup, str, str]:
        return compare(text_a, text_b), text_a, text_b

    act([button.click, first.submit, second.submit], compare, [first, second], result)
    gr.Markdown("Or try an example:")
    with gr.Row():
        for name, pair in _EXAMPLES.get(matching.engine.traits.language or "en", {}).items():
            act(gr.Button(name, size="sm", min_width=140).click, partial(show, *pair), None, result, first, second)


def _marked(text: str, spans: list[TextSpan | None]) -> Markup:
    parts, done = [], 0
    for start, end in sorted((span.start, span.end) for span in spans if span):
        if end > (start := max(start, done)):
            parts.append(Markup("{}<mark>{}</mark>").format(text[done:start], text[start:end]))
            done = end
    return Markup('<p class="text">“{}{}”</p>').format(Markup().join(parts), text[done:])
