"""The tab that lists and changes the FAQ's entries."""

import hashlib
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import gradio as gr

from matchwise.errors import MatchwiseError
from matchwise.faq.bot import FAQ
from matchwise.serving.page.parts import MOST_LISTED, Updates, act, brief, card, choice, containing, typed
from matchwise.serving.page.sheets import sheets
from matchwise.tables.faq.entries import Entry
from matchwise.text.cleaning import clean


def entries_tab(faq: FAQ, opened: list[Callable[..., Any]]) -> None:
    """`opened` are the events at which the list is read again."""
    with gr.Row():
        with gr.Column():
            search = gr.Textbox(label="Search the entries", placeholder="Words from a question or an answer")
            found = gr.Radio([], label="Entries", elem_classes="rows")
        with gr.Column():
            name = gr.Textbox(label="Name", info="A new entry may go without one. A name cannot be changed later.")
            questions = gr.Textbox(label="Ways to ask it, one on each line", lines=4, max_lines=12)
            answer = gr.Textbox(label="Answer", lines=3)
            # Of the entry as it was opened, and empty for a new one. It lives in the browser, and outlives a restart.
            version = gr.Textbox(visible=False)
            with gr.Row():
                save = gr.Button("Save", variant="primary", min_width=90)
                new, delete = gr.Button("New entry", min_width=90), gr.Button("Delete", min_width=90)
            confirm = gr.Button("Yes, delete this entry", variant="stop", visible=False)
            notice = gr.HTML()

    def listing(words: str, chosen: str | None = None) -> Updates:
        entries = containing(words or "", faq.entries())
        choices = list(map(choice, entries[:MOST_LISTED]))
        is_cut = len(entries) > MOST_LISTED
        label = f"The first {MOST_LISTED} of {len(entries):,} entries" if is_cut else f"Entries: {len(entries)}"
        return {found: gr.Radio(choices, value=chosen if chosen in dict(choices).values() else None, label=label)}

    def form(entry: Entry | None) -> Updates:
        return {
            name: gr.Textbox(entry.id if entry else "", interactive=entry is None),
            questions: "\n".join(map(_on_one_line, entry.questions)) if entry else "",
            answer: (entry and entry.answer) or "",
            version: _version(entry),
            confirm: gr.Button(visible=False),
            notice: "",
        }

    def save_entry(words: str, id: str, lines: str, text: str, seen: str) -> Updates:
        entry = _edited(faq, id, lines, text, seen)
        faq.add([entry])
        return form(faq.get(entry.id)) | listing(words, entry.id) | {notice: card("done", "Saved")}

    def ask_to_delete(id: str, seen: str) -> Updates:
        _as_opened(faq, id, seen)
        return {confirm: gr.Button(visible=True), notice: ""}

    def delete_entry(words: str, id: str, seen: str) -> Updates:
        faq.remove([_as_opened(faq, id, seen).id])
        return form(None) | listing(words) | {notice: card("done", "Deleted")}

    shown = found, name, questions, answer, version, confirm
    act([*opened, search.submit, search.change], listing, search, notice, found, trigger_mode="always_last")
    act(found.input, lambda id: form(faq.get(id)), found, notice, *shown)
    act(new.click, lambda: form(None) | {found: None}, None, notice, *shown)
    act(save.click, save_entry, [search, name, questions, answer, version], notice, *shown)
    act(delete.click, ask_to_delete, [name, version], notice, confirm)
    act(confirm.click, delete_entry, [search, name, version], notice, *shown)
    with gr.Accordion("Upload or download a sheet", open=False):
        sheets(faq, lambda: listing("") | {search: ""}, [found, search])


def _edited(faq: FAQ, id: str, lines: str, answer: str, seen: str) -> Entry:
    questions = [line.strip() for line in typed(lines, "at least one way to ask it").split("\n") if clean(line)]
    given = answer if clean(answer or "") else None
    if not seen:
        if faq.get(id := id.strip() if clean(id or "") else questions[0]):
            raise MatchwiseError(f"An entry is already called “{brief(id)}”. Open that one, or choose another name.")
        return Entry(id, questions, given)
    entry = _as_opened(faq, id, seen)
    stored = {_on_one_line(question): question for question in entry.questions}
    return replace(entry, questions=[stored.get(question, question) for question in questions], answer=given)


def _as_opened(faq: FAQ, id: str, seen: str) -> Entry:
    if not seen:
        raise MatchwiseError("Choose an entry from the list first.")
    if (entry := faq.get(id)) is None or _version(entry) != seen:
        raise MatchwiseError("This entry was changed after you opened it. Copy your text, and open the entry again.")
    return entry


def _version(entry: Entry | None) -> str:
    return hashlib.sha256(repr(entry).encode()).hexdigest() if entry else ""


def _on_one_line(question: str) -> str:
    return " ".join(question.splitlines())
