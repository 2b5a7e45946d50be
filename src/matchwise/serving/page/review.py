"""The tab where a person labels the queries that got no answer."""

from pathlib import Path
from typing import Any

import gradio as gr

from matchwise.errors import MatchwiseError
from matchwise.faq.bot import FAQ
from matchwise.faq.changes import Change
from matchwise.serving.page import widgets
from matchwise.serving.page.widgets import MOST_LISTED, Updates, act, brief, card, edit_faq, in_browser, typed
from matchwise.serving.review_queue import ReviewQueue
from matchwise.tables.faq.entries import Entry
from matchwise.tables.faq.queries import HARD_CASES_COLUMN
from matchwise.tables.output import write_table

_SUGGESTIONS = 5
_PHRASING_HINT = "It is saved as it stands here. Take out any name or address."


def review_tab(faq: FAQ, queue: ReviewQueue, opened: list[Any]) -> None:
    """`opened` are the events at which the list is read again."""
    with gr.Row():
        with gr.Column():
            waiting = gr.Radio([], label="Questions with no answer", elem_classes="rows", elem_id="waiting")
            list_notice = gr.HTML()
        with gr.Column() as form:
            phrasing = gr.Textbox(label="The question", info=_PHRASING_HINT, elem_id="phrasing")
            entry = gr.Radio([], label="Which entry answers it?", elem_classes="rows")
            search = gr.Textbox(label="Look for another entry")
            assign = gr.Button("This entry answers it", variant="primary")
            answer = gr.Textbox(label="Or write a new answer", lines=2, elem_id="new-answer")
            create, dismiss = gr.Button("Make a new entry"), gr.Button("It is out of scope")
            notice = gr.HTML()

    def listing() -> Updates:
        queries, total = queue.waiting(MOST_LISTED)
        choices = [(f"{query.times:,} × {brief(query.text)}", query.text) for query in queries]
        label = f"Questions with no answer, the most frequent first: {len(queries)} of {total:,}"
        label = label if total else "No question is waiting. Those that the bot cannot answer will appear here."
        return {waiting: gr.update(choices=choices, label=label)}

    def suggest(query: str | None, words: str | None) -> Updates:
        if words and words.strip():
            entries = widgets.containing(words, faq.entries())[:_SUGGESTIONS]
        else:
            nearest = faq.ask([query], top_k=_SUGGESTIONS)[0].candidates if query else []
            entries = list(filter(None, (faq.get(candidate.id) for candidate in nearest)))
        return {entry: gr.update(choices=list(map(widgets.choice, entries)))}

    def plan_assign(query: str | None, text: str, id: str | None, *_: str) -> tuple[Change, list[str]]:
        _chosen(query)
        if id is None or (change := faq.preview([Entry(id, [typed(text, "the question")])])).before[id] is None:
            raise MatchwiseError("Choose the entry that answers it.")
        return change, []

    def plan_create(query: str | None, text: str, _: str, new_answer: str, *__: str) -> tuple[Change, list[str]]:
        _chosen(query)
        text = typed(text, "the question").strip()
        change = faq.preview([Entry(text, [text], typed(new_answer, "the new entry's answer"))])
        if change.before != change.after and any(change.before.values()):
            raise MatchwiseError("An entry is already named after this question. Choose that entry.")
        return change, []

    def commit(change: Change, query: str, text: str, *_: str) -> Updates:
        (id,) = change.after
        with queue.labelling(query, id):
            faq.apply(change)
        return empty | {notice: card("done", f"“{brief(id)}” answers “{brief(text)}” from now on")}

    def put_out_of_scope(query: str | None, *_: str) -> Updates:
        with queue.labelling(query := _chosen(query), None):
            return empty | {notice: card("done", f"“{brief(query)}” will not be listed here again")}

    empty = {waiting: None, phrasing: "", entry: gr.update(choices=[], value=None), answer: "", search: ""}
    boxes = list(empty)
    # The form follows a click at once, so that no button acts on another question than the one that it shows.
    in_browser(waiting.input, "query => [query, '', '']", waiting, [phrasing, answer, search])
    act([*opened, notice.change], listing, [], [waiting], [list_notice], trigger_mode="always_last")
    asked, triggers = [waiting, search], [*opened, waiting.input, search.change]
    in_browser(triggers, {entry: empty[entry]})
    act(triggers, suggest, asked, [entry], [list_notice], about=asked, trigger_mode="always_last")
    act(dismiss.click, put_out_of_scope, boxes, boxes, [notice], about=[waiting])
    with form:
        for button, plan in ((assign, plan_assign), (create, plan_create)):
            edit_faq([button.click], plan, commit, boxes, boxes, notice, about=[waiting])
    with gr.Accordion("Download your decisions", open=False):
        gr.Markdown("These are the hard cases only. They cannot measure the bot or set its thresholds.")
        button = gr.Button("Download the decisions")
        widgets.download(button, "hard-cases.csv", lambda path: _write_labels(path, queue), gr.HTML())


def _chosen(query: str | None) -> str:
    if not query:
        raise MatchwiseError("Choose a question from the list first.")
    return query


def _write_labels(path: Path, queue: ReviewQueue) -> None:
    rows = ((query.text, query.entry, query.times, True) for query in queue.labels())
    write_table(path, ["query", "entry", "times_asked", HARD_CASES_COLUMN], rows)
