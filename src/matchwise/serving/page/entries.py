"""The tab that lists and edits the FAQ's entries, and uploads and downloads them as a sheet."""

import logging
import threading
from dataclasses import replace
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

import gradio as gr

from matchwise.errors import MatchwiseError
from matchwise.faq.bot import FAQ
from matchwise.faq.changes import Change, write_sheet
from matchwise.serving.page import widgets
from matchwise.serving.page.lists import PagedList, entry_choices
from matchwise.serving.page.widgets import Updates, act, brief, card, edit_faq, in_browser
from matchwise.storage.cache import digest
from matchwise.tables.faq.entries import Entry
from matchwise.tables.faq.reader import read_faq
from matchwise.tables.table import TableError
from matchwise.text.cleaning import clean

_ENTRIES_PREVIEWED = 3
_MOST_WARNINGS = 100
_LAYOUT = "Give the sheet the columns “question” and “answer”, and if you like “id”. Put one question in each cell."


def entries_tab(faq: FAQ, opened: Any) -> None:
    """`opened` is the event at which the list is read again."""
    with gr.Row():
        with gr.Column():
            listed = PagedList("Search the entries", "Entries")
        with gr.Column():
            editor_notice = _editor(faq, listed.chosen)
    with gr.Accordion("Upload or download a sheet", open=False):
        sheet_notice = _sheet(faq)
    listed.fill([opened, editor_notice.change, sheet_notice.change], lambda: entry_choices(faq))


def _editor(faq: FAQ, found: gr.Radio) -> gr.HTML:
    """Returns its notice. The form is emptied after each save, so that the next entry cannot overwrite the last."""
    name = gr.Textbox(label="Name", info="A new entry may go without one. It cannot be changed later.", elem_id="name")
    questions = gr.Textbox(label="Ways to ask it, one on each line", lines=4, max_lines=12, elem_id="questions")
    answer = gr.Textbox(label="Answer", lines=3, elem_id="answer")
    # A digest of the entry as it was opened, and empty for a new one. It lives in the browser, and outlives a restart.
    version = gr.Textbox(visible="hidden", elem_id="version")
    with gr.Row():
        save = gr.Button("Save", variant="primary", min_width=90)
        new, delete = gr.Button("New entry", min_width=90), gr.Button("Delete", min_width=90)
    notice = gr.HTML()

    def form(entry: Entry | None, *, interactive: bool = True) -> Updates:
        lines = "\n".join(map(_on_one_line, entry.questions)) if entry else ""
        return {
            name: entry.id if entry else "",
            questions: gr.update(value=lines, interactive=interactive),
            answer: gr.update(value=(entry and entry.answer) or "", interactive=interactive),
            version: _version(entry),
        }

    def open_entry(id: str) -> Updates:
        entry = faq.get(id)
        return form(entry) | {notice: "" if entry else widgets.refusal("Someone has deleted that entry.")}

    def plan_save(_: str, id: str | None, lines: str, text: str | None, seen: str | None) -> tuple[Change, list[str]]:
        return _if_unchanged(faq.preview([_edited(faq, id or "", lines, text, seen)], mode="whole"), seen), []

    def plan_delete(_: str, id: str, lines: str, text: str, seen: str | None) -> tuple[Change, list[str]]:
        if not seen:
            raise MatchwiseError("Choose an entry from the list first.")
        return _if_unchanged(faq.preview([], remove=[id]), seen), []

    def commit(change: Change, *_: str) -> Updates:
        faq.apply(change)
        ((id, entry),) = change.after.items()
        return empty | {notice: card("done", f"{'Saved' if entry else 'Deleted'} “{brief(id)}”")}

    empty = {found: None} | form(None)
    in_browser(version.change, "seen => ({__type__: 'update', interactive: !seen})", version, name)
    in_browser(new.click, empty | {notice: ""})
    # The form is locked until the entry has come, or the reply would overwrite what is typed.
    in_browser(found.input, form(None, interactive=False))
    act(found.input, open_entry, [found], list(form(None)), [notice], about=[found])
    boxes = list(empty)
    edit_faq([save.click], plan_save, commit, boxes, boxes, notice, about=[found])
    edit_faq([delete.click], plan_delete, commit, boxes, boxes, notice, about=[found], confirmation="Yes, delete it")
    return notice


def _edited(faq: FAQ, id: str, lines: str, answer: str | None, seen: str | None) -> Entry:
    questions = [line.strip() for line in widgets.typed(lines, "at least one way to ask it").split("\n") if clean(line)]
    answer = answer if clean(answer or "") else None
    if not seen or (entry := faq.get(id)) is None:
        return Entry(id.strip() if clean(id) else questions[0], questions, answer)
    stored = {_on_one_line(question): question for question in entry.questions}
    return replace(entry, questions=[stored.get(question, question) for question in questions], answer=answer)


def _if_unchanged(change: Change, seen: str | None) -> Change:
    """Refuses a change to another entry than the one that was opened. A double click's second half changes nothing."""
    ((id, stored),) = change.before.items()
    if _version(stored) == (seen or "") or change.before == change.after:
        return change
    if seen:
        raise MatchwiseError(
            "It was changed after you opened it. Copy your text, press “New entry”, and open it again."
        )
    raise MatchwiseError(f"An entry is already called “{brief(id)}”. Open that one, or choose another name.")


def _version(entry: Entry | None) -> str:
    return digest(repr(entry)) if entry else ""


def _on_one_line(question: str) -> str:
    return " ".join(question.splitlines())


def _sheet(faq: FAQ) -> gr.HTML:
    """Returns its notice."""
    gr.Markdown(f"{_LAYOUT} It may be an Excel or a CSV file. You will see what it would change before it does.")
    with gr.Row():
        upload, get = gr.UploadButton("Upload a sheet"), gr.Button("Download all entries")
    pruning = gr.Checkbox(label="From the sheet's entries, remove the ways to ask that the sheet does not have")
    notice = gr.HTML()

    def plan(file: dict[str, Any] | None, prunes: bool) -> tuple[Change, list[str]]:
        if not file:
            raise MatchwiseError("Now upload the sheet.")
        return preview_sheet(faq, Path(file["path"]), prunes)

    def commit(change: Change, *_: Any) -> Updates:
        faq.apply(change)
        return {notice: card("done", "The sheet was added", widgets.paragraph(change.summary()))}

    edit_faq([upload.upload, pruning.change], plan, commit, [upload, pruning], [], notice, confirmation="Yes, add it")
    widgets.download(get, "faq.xlsx", lambda path: write_sheet(path, faq.entries()), notice)
    return notice


def preview_sheet(faq: FAQ, path: Path, prunes: bool = False) -> tuple[Change, list[str]]:
    """The change, with the first entries and the reader's warnings, since the person at the page sees no log."""
    thread, warnings = threading.get_ident(), BufferingHandler(_MOST_WARNINGS)
    warnings.addFilter(lambda record: record.thread == thread and record.levelno >= logging.WARNING)
    logging.getLogger("matchwise").addHandler(warnings)
    try:
        entries = read_faq(path)
        change = faq.preview(entries, mode="replace" if prunes else "merge")
    except MatchwiseError as error:
        message = str(error)
        if isinstance(error, TableError):
            # The page has no flags, and a fix that needs one is about the columns.
            message = f"{error.problem}. {_LAYOUT}" if "--" in error.fix else f"{error.problem}. {error.fix}."
        raise MatchwiseError(message.replace(str(path), path.name)) from error
    finally:
        logging.getLogger("matchwise").removeHandler(warnings)
    shown = entries[:_ENTRIES_PREVIEWED]
    first = [f"“{brief(entry.questions[0])}” → {brief(entry.answer or 'no answer')}" for entry in shown]
    remarks = [*(record.getMessage().replace(str(path), path.name) for record in warnings.buffer), *first]
    return change, remarks or [f"This is what {path.name} would do."]
