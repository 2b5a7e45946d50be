"""The tab where a person deals with the queries that got no answer."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import gradio as gr

from matchwise.errors import MatchwiseError
from matchwise.faq.bot import FAQ
from matchwise.serving.page.parts import (
    MOST_LISTED,
    Updates,
    act,
    brief,
    card,
    choice,
    containing,
    download,
    paragraph,
    typed,
)
from matchwise.serving.review_queue import ReviewQueue
from matchwise.tables.faq.entries import Entry
from matchwise.tables.faq.queries import HARD_CASES_COLUMN
from matchwise.tables.formats.output import write_table

_SUGGESTIONS = 5


def review_tab(faq: FAQ, queue: ReviewQueue, opened: list[Callable[..., Any]]) -> None:
    """`opened` are the events at which the list is read again."""
    notice = gr.HTML()
    with gr.Row():
        waiting = gr.Radio([], label="Questions with no answer", elem_classes="rows")
        with gr.Column(visible=False) as actions:
            chosen = gr.HTML()
            entry = gr.Radio([], label="Which entry answers it?", elem_classes="rows")
            search = gr.Textbox(label="Look for another entry")
            assign = gr.Button("This entry answers it", variant="primary")
            answer, create = gr.Textbox(label="Or write a new answer", lines=2), gr.Button("Make a new entry")
            dismiss = gr.Button("It is out of scope")
    with gr.Accordion("Download your decisions", open=False):
        gr.Markdown("These are the hard cases only. They cannot measure the bot or set its thresholds.")
        download(gr.Button("Download the decisions"), "hard-cases.csv", lambda path: _write_labels(path, queue), notice)

    def listing() -> Updates:
        queries, total = queue.waiting(MOST_LISTED)
        choices = [(f"{own.times:,} × {brief(own.text)}", own.text) for own in queries]
        label = f"Questions with no answer, the most frequent first: {len(queries)} of {total:,}"
        label = label if total else "No question is waiting. Those that the bot cannot answer will appear here."
        return {waiting: gr.Radio(choices, value=None, label=label), actions: gr.Column(visible=False), notice: ""}

    def entries_for(query: str | None, words: str) -> Updates:
        if words.strip() or not query:
            entries = containing(words, faq.entries())[:_SUGGESTIONS]
        else:
            nearest = faq.ask([query], top_k=_SUGGESTIONS)[0].candidates
            entries = list(filter(None, (faq.get(own.id) for own in nearest)))
        return {entry: gr.Radio(list(map(choice, entries)), value=None)}

    def open_query(query: str) -> Updates:
        fresh = {actions: gr.Column(visible=True), search: "", answer: "", notice: ""}
        return entries_for(query, "") | fresh | {chosen: card("review", "The question", paragraph(query))}

    def done(message: str) -> Updates:
        return listing() | {notice: card("done", message)}

    def assign_to(query: str, id: str | None) -> Updates:
        with queue.labelling(query, id):
            if id is None or (own := faq.get(id)) is None:
                raise MatchwiseError("Choose the entry that answers it.")
            faq.add([replace(own, questions=[*own.questions, query])])
        return done("That entry answers it from now on")

    def make_entry(query: str, text: str) -> Updates:
        with queue.labelling(query, query):
            if faq.get(query):
                raise MatchwiseError("An entry is already named after this question. Choose that entry.")
            faq.add([Entry(query, [query], typed(text, "the new entry's answer"))])
        return done("The new entry answers it from now on")

    def put_out_of_scope(query: str) -> Updates:
        with queue.labelling(query, None):
            pass
        return done("It will not be listed here again")

    act(opened, listing, None, notice, waiting, actions)
    act(waiting.input, open_query, waiting, notice, entry, actions, search, answer, chosen)
    act([search.change, search.submit], entries_for, [waiting, search], notice, entry, trigger_mode="always_last")
    # On a phone the notice is a screen above the buttons.
    for button, action, inputs in (
        (assign, assign_to, [waiting, entry]),
        (create, make_entry, [waiting, answer]),
        (dismiss, put_out_of_scope, [waiting]),
    ):
        act(button.click, action, inputs, notice, waiting, actions, scroll_to_output=True)


def _write_labels(path: Path, queue: ReviewQueue) -> None:
    rows = ((own.text, own.entry, own.times, True) for own in queue.labels())
    write_table(path, ["query", "entry", "times_asked", HARD_CASES_COLUMN], rows)
