"""A list that is searched and paged on the server, and of which a person chooses one row."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import gradio as gr

from matchwise.faq.bot import FAQ
from matchwise.serving.page.widgets import Updates, act, brief, in_browser
from matchwise.tables.faq.entries import Entry

ROWS_A_PAGE = 25


class Choice(NamedTuple):
    """A row of a list. `text` is what a search looks in."""

    label: str
    value: str
    text: str

    def has(self, words: str | None) -> bool:
        text = self.text.casefold()
        return all(word in text for word in (words or "").casefold().split())


class PagedList:
    """`chosen` holds the value of the row that was clicked, and `notice` shows a refusal."""

    def __init__(self, search_label: str, label: str, elem_id: str | None = None) -> None:
        self._label, self._search = label, gr.Textbox(label=search_label)
        self.chosen = gr.Radio([], label=label, elem_classes="rows", elem_id=elem_id, interactive=True)
        with gr.Row():
            self._back, self._on = (gr.Button(name, size="sm", visible=False) for name in ("Previous", "Next"))
        self._page, self.notice = gr.Number(0, visible="hidden"), gr.HTML()

    def fill(self, triggers: Sequence[Any], choices: Callable[[], Sequence[Choice]]) -> None:
        """`choices` gives all the rows. It is called at each trigger, search and turn of a page."""
        search, page, back, on = self._search, self._page, self._back, self._on

        def listing(words: str | None, wanted: int | None) -> Updates:
            found = [each[:2] for each in choices() if each.has(words)]
            last = max(len(found) - 1, 0) // ROWS_A_PAGE
            start = (number := min(max(int(wanted or 0), 0), last)) * ROWS_A_PAGE
            rows = found[start : start + ROWS_A_PAGE]
            count = f"{start + 1:,} to {start + len(rows):,} of {len(found):,}" if last else len(found) or "none"
            return {
                self.chosen: gr.update(choices=rows, label=f"{self._label}: {count}"),
                page: number,
                back: gr.update(visible=last > 0, interactive=number > 0),
                on: gr.update(visible=last > 0, interactive=number < last),
            }

        in_browser(back.click, "page => page - 1", page, page)
        in_browser(on.click, "page => page + 1", page, page)
        in_browser(search.change, {page: 0})
        triggers = [*triggers, search.change, page.change]
        asked, outputs = [search, page], [self.chosen, page, back, on]
        act(triggers, listing, asked, outputs, [self.notice], about=asked, trigger_mode="always_last")


def choice(entry: Entry) -> Choice:
    name, question = entry.title or entry.id, entry.questions[0]
    text = " ".join([entry.id, entry.title or "", *entry.questions, entry.answer or ""])
    return Choice(brief(name if name == question else f"{name}: {question}"), entry.id, text)


def entry_choices(faq: FAQ) -> list[Choice]:
    return list(map(choice, faq.entries()))
