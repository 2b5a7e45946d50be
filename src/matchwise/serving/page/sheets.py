"""The part of the Entries tab that uploads and downloads a sheet."""

import logging
import re
import threading
from collections.abc import Callable, Iterator
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

import gradio as gr

from matchwise.errors import MatchwiseError
from matchwise.faq.bot import FAQ
from matchwise.serving.page.parts import Updates, act, aside, brief, card, download, paragraph
from matchwise.tables.faq.entries import Entry
from matchwise.tables.faq.reading import read_faq
from matchwise.tables.formats.output import write_table

_PREVIEWED = 3
_MOST_WARNINGS = 100
_LAYOUT = "Give the sheet a column named “question”, one named “answer”, and if you like one named “entry id”."
# The reader's advice is for the command line.
_SKIPPING = ", or pass --skip_bad_rows"
_ADVICE_WITH_A_FLAG = re.compile(r"(?<=\. )[^.]* --(\w+_columns?|fill_down|split_on|encoding)\b[^.]*\.$")
# What the reader may take for several phrasings in one cell.
_LIKE_A_LIST = re.compile(r"^\[|##|[|\n;；]")


def sheets(faq: FAQ, listing: Callable[[], Updates], listed: list[Any]) -> None:
    """`listing` brings the components that are `listed` up to date."""
    gr.Markdown(f"{_LAYOUT} It may be an Excel or a CSV file. You will see what it holds before anything is changed.")
    with gr.Row():
        upload, get = gr.UploadButton("Upload a sheet"), gr.Button("Download all entries")
    notice, confirm = gr.HTML(), gr.Button("Add these entries", variant="primary", visible=False)

    def preview(path: str) -> Updates:
        entries, warnings = read_sheet(path)
        replaced = len({own.id for own in entries} & {own.id for own in faq.entries()})
        counts = f"New entries: {len(entries) - replaced:,}. Entries that replace one of the same name: {replaced:,}."
        first = [f"“{brief(own.questions[0])}” → {brief(own.answer or 'no answer')}" for own in entries[:_PREVIEWED]]
        parts = [*map(paragraph, [counts, *warnings]), *map(aside, first)]
        return {notice: card("review", "Does this look right?", *parts), confirm: gr.Button(visible=True)}

    def add(path: str) -> Updates:
        faq.add(read_sheet(path)[0])
        return listing() | {notice: card("done", "The entries were added"), confirm: gr.Button(visible=False)}

    act(upload.upload, preview, upload, notice, confirm, if_refused=lambda: {confirm: gr.Button(visible=False)})
    act(confirm.click, add, upload, notice, confirm, *listed)
    download(get, "faq.xlsx", lambda path: write_sheet(path, faq.entries()), notice)


def read_sheet(path: str) -> tuple[list[Entry], list[str]]:
    """The entries, and the reader's warnings, since the person at the page sees no log."""
    name, thread, heard = Path(path).name, threading.get_ident(), BufferingHandler(_MOST_WARNINGS)
    heard.addFilter(lambda record: record.thread == thread and record.levelno >= logging.WARNING)
    logging.getLogger("matchwise").addHandler(heard)
    try:
        return read_faq(path), [record.getMessage().replace(path, name) for record in heard.buffer]
    except MatchwiseError as error:
        message = str(error).replace(path, name).replace(_SKIPPING, "")
        raise MatchwiseError(_ADVICE_WITH_A_FLAG.sub(f"{_LAYOUT} Save it as an Excel file.", message)) from error
    finally:
        logging.getLogger("matchwise").removeHandler(heard)


def write_sheet(path: Path, entries: list[Entry]) -> None:
    """A phrasing a row, which is easy to edit by hand. `read_faq` reads the entries back as they were."""
    extra = [name for name in ("title", "fields") if any(getattr(entry, name) for entry in entries)]

    def rows(entry: Entry) -> Iterator[list[Any]]:
        rest = [entry.answer, *(getattr(entry, name) or None for name in extra)]
        for question in entry.questions:
            yield [entry.id, [question] if _LIKE_A_LIST.search(question) else question, *rest]
            rest = [None] * len(rest)

    write_table(path, ["entry id", "question", "answer", *extra], (row for entry in entries for row in rows(entry)))
