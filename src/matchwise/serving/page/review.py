"""The tab for the weekly loop: the queries that got no answer, a sample of those that did, and the marks so far."""

import json
import uuid
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import gradio as gr

from matchwise.errors import MatchwiseError
from matchwise.faq.bot import FAQ
from matchwise.faq.changes import Change
from matchwise.faq.review_queue import ReviewQueue
from matchwise.serving.page import widgets
from matchwise.serving.page.lists import Choice, PagedList, choice, entry_choices
from matchwise.serving.page.widgets import Updates, act, aside, brief, card, edit_faq, in_browser, paragraph, typed
from matchwise.tables.faq.marks import Mark, Marks, Verdict
from matchwise.tables.faq.queries import HARD_CASES_COLUMN
from matchwise.tables.output import write_table

_SUGGESTIONS = 5
# Grouping asks the bot each query again, while a person waits. The rarer queries are listed singly.
_MOST_GROUPED = 1_000
_MOST_TICKED = 30
_PHRASING_HINT = "It is saved as it stands here. Take out any name or address."
VERDICTS: dict[Verdict, str] = {"right": "Right answer", "wrong": "Wrong answer", "out_of_scope": "Out of scope"}
_EFFECTS = {
    "right": "is answered by “{}”",
    "wrong": "no longer gets the answer “{}”",
    "out_of_scope": "is out of scope",
}


def review_tab(faq: FAQ, queue: ReviewQueue | None, opened: Any) -> None:
    """`opened` is the event at which the lists are read again."""
    if queue:
        with gr.Tab("Unanswered", render_children=True) as tab:
            _unanswered(faq, _Groups(faq, queue), [opened, tab.select])
        with gr.Tab("Answered", render_children=True) as tab:
            _sample(faq, queue, [opened, tab.select])
    else:
        gr.Markdown("To review what customers ask, start the server with `--collect`.")
    with gr.Tab("Marks", render_children=True) as tab:
        _marks(faq, queue, [opened, tab.select])


def marked(*marks: Mark) -> str:
    """A card that says what these marks do."""
    more = [aside(f"The same goes for {len(marks) - 1} more.")] * (len(marks) > 1)
    return card("done", _in_words(marks[0]), *more)


class _Groups:
    """The waiting queries, as they were last grouped. Searching and paging then run no model."""

    def __init__(self, faq: FAQ, queue: ReviewQueue) -> None:
        self.queue, self._faq = queue, faq
        self._grouped: tuple[set[str], list[list[str]]] = set(), []

    def regroup(self) -> None:
        times = dict(islice(self.queue.waiting().items(), _MOST_GROUPED))
        self._grouped = set(times), [group.queries for group in self._faq.suggest(times)]

    def waiting(self) -> list[dict[str, int]]:
        """Each group's queries with the times that they were asked, the largest group first."""
        times, (asked, grouped) = self.queue.waiting(), self._grouped
        groups = [{query: times[query] for query in group if query in times} for group in grouped]
        groups += [{query: count} for query, count in times.items() if query not in asked]
        return sorted(filter(None, groups), key=lambda group: -sum(group.values()))

    def choices(self) -> list[Choice]:
        found = []
        for group in self.waiting():
            first, *others = group
            more = f" (and {len(others):,} like it)" if others else ""
            found.append(Choice(f"{sum(group.values()):,} × {brief(first)}{more}", first, " ".join(group)))
        return found


def _unanswered(faq: FAQ, groups: _Groups, opened: list[Any]) -> None:
    with gr.Row():
        with gr.Column():
            listed = PagedList("Search this list", "Questions with no answer", elem_id="waiting")
            waiting, grouped = listed.chosen, gr.Textbox(visible="hidden")
        with gr.Column() as form:
            phrasing = gr.Textbox(label="The question", info=_PHRASING_HINT, elem_id="phrasing")
            alike = gr.CheckboxGroup(label="These too. Untick any that differ", elem_classes="rows", visible="hidden")
            entry = gr.Radio([], label="Which entry answers it?", elem_classes="rows")
            search = gr.Textbox(label="Look for another entry")
            assign = gr.Button("This entry answers it", variant="primary")
            answer = gr.Textbox(label="Or write a new answer", lines=2, elem_id="new-answer")
            with gr.Row():
                create, dismiss = gr.Button("Make a new entry"), gr.Button("It is out of scope")
            notice = gr.HTML()

    def regroup() -> Updates:
        groups.regroup()
        return {grouped: uuid.uuid4().hex}

    def show_alike(query: str | None) -> Updates:
        group = next((group for group in groups.waiting() if query in group), {})
        others = [other for other in group if other != query][:_MOST_TICKED]
        rows = [(text, text) for text in others]
        return {alike: gr.update(choices=rows, value=others, visible=bool(others) or "hidden")}

    def suggest(query: str | None, words: str | None) -> Updates:
        if words and words.strip():
            choices = [each for each in entry_choices(faq) if each.has(words)][:_SUGGESTIONS]
        else:
            nearest = faq.ask([query], top_k=_SUGGESTIONS)[0].candidates if query else []
            choices = list(map(choice, filter(None, (faq.get(candidate.id) for candidate in nearest))))
        return {entry: gr.update(choices=[each[:2] for each in choices])}

    def plan(
        button: gr.Button, query: str, text: str, others: Any, id: str, new: str, _: str
    ) -> tuple[Change, list[str]]:
        if not query:
            raise MatchwiseError("Choose a question from the list first.")
        if button is dismiss:
            return faq.preview(Marks(Mark(each, "out_of_scope") for each in [query, *(others or ())])), []
        texts = [typed(text, "the question").strip(), *(others or ())]
        if button is assign:
            if not id:
                raise MatchwiseError("Choose the entry that answers it.")
            return faq.preview(Marks(Mark(each, "right", id) for each in texts)), []
        new = typed(new, "the new entry's answer")
        change = faq.preview(Marks(Mark(each, "right", texts[0], new) for each in texts))
        if change.before != change.after and change.before.get(texts[0]):
            raise MatchwiseError("An entry is already named after this question. Choose that entry.")
        return change, []

    def commit(change: Change, query: str, *_: Any) -> Updates:
        faq.apply(change)
        # The question may have been edited, and it waits as it was asked.
        first = change.marks.given[0]
        groups.queue.settle([Mark(query, first.verdict, first.entry)])
        return empty | {notice: marked(*change.marks.given)}

    no_choices = gr.update(choices=[], value=None)
    unticked = gr.update(choices=[], value=[], visible="hidden")
    empty = {waiting: None, phrasing: "", alike: unticked, entry: no_choices, answer: "", search: ""}
    boxes, asked, triggers = list(empty), [waiting, search], [*opened, waiting.input, search.change]
    # The form follows a click at once, so that no button acts on another question than the one that it shows.
    in_browser(waiting.input, "query => [query, '', '']", waiting, [phrasing, answer, search])
    in_browser(waiting.input, {alike: unticked})
    in_browser(triggers, {entry: no_choices})
    act(opened, regroup, [], [grouped], [listed.notice], trigger_mode="always_last")
    listed.fill([grouped.change, notice.change], groups.choices)
    act(waiting.input, show_alike, [waiting], [alike], [listed.notice], about=[waiting], trigger_mode="always_last")
    act(triggers, suggest, asked, [entry], [listed.notice], about=asked, trigger_mode="always_last")
    with form:
        for button in (assign, create, dismiss):
            edit_faq([button.click], partial(plan, button), commit, boxes, boxes, notice, about=[waiting])


def _sample(faq: FAQ, queue: ReviewQueue, opened: list[Any]) -> None:
    """The answers come one at a time, since a person who picked from a list would not pick at random."""
    gr.Markdown("These answers were drawn at random. Mark each one, and you will know how often the bot is right.")
    shown, current, last = gr.HTML(), gr.Textbox(visible="hidden"), gr.Textbox(visible="hidden")
    with gr.Row():
        buttons = {verdict: gr.Button(label, min_width=90) for verdict, label in VERDICTS.items()}
    notice, precision = gr.HTML(), gr.HTML()

    def next_answer() -> Updates:
        sample = [(id, query, entry) for id, query, name in queue.sample() if (entry := faq.get(name))]
        known = {precision: paragraph(str(faq.precision()))}
        if not sample:
            return known | {current: "", shown: card("done", "No answer is waiting for a mark")}
        id, query, entry = sample[0]
        parts = paragraph(entry.answer or entry.questions[0]), aside(f"From “{entry.id}”. {len(sample)} left to mark.")
        return known | {current: json.dumps([id, query, entry.id]), shown: card("review", query, *parts)}

    def plan(verdict: Verdict, answer: str | None) -> tuple[Change, list[str]]:
        id, query, entry = json.loads(answer or "[0, 0, 0]")
        if not id:
            raise MatchwiseError("No answer is waiting for a mark.")
        return faq.preview(Marks([Mark(query, verdict, entry, sample=id)])), []

    def commit(change: Change, _: str) -> Updates:
        faq.apply(change)
        (mark,) = change.marks.given
        # A query that was answered rightly may be a learned phrasing, which undoing this mark must not remove.
        return next_answer() | {last: mark.sample if mark.verdict == "right" else mark.query, notice: marked(mark)}

    def undo(query: str | None) -> Updates:
        if not query:
            raise MatchwiseError("There is no mark to undo here. The list under Marks has the earlier ones.")
        faq.unmark([query])
        return next_answer() | {last: "", notice: card("done", "The last mark is undone")}

    def calibrate() -> Updates:
        fitted = faq.calibrate()
        text = "The bot now gives {answered} of the {queries} marked answers, and {right} of those are right."
        return {notice: card("done", "The threshold is set", paragraph(text.format(**fitted)))}

    outputs = [shown, current, last, precision]
    act(opened, next_answer, [], outputs, [notice], trigger_mode="always_last")
    for verdict, button in buttons.items():
        edit_faq([button.click], partial(plan, verdict), commit, [current], outputs, notice, about=[current])
    with gr.Row():
        act(gr.Button("Undo the last mark").click, undo, [last], outputs, [notice])
        act(gr.Button("Aim for 90% right answers").click, calibrate, [], [], [notice])


def _marks(faq: FAQ, queue: ReviewQueue | None, opened: list[Any]) -> None:
    listed = PagedList("Search the marks", "Marks, the newest first")
    undo, notice = gr.Button("Undo this mark"), gr.HTML()

    def choices() -> list[Choice]:
        return [Choice(_in_words(mark), mark.query, f"{mark.query} {_in_words(mark)}") for mark in faq.marks()[::-1]]

    def plan(query: str | None) -> tuple[Change, list[str]]:
        if not query:
            raise MatchwiseError("Choose a mark from the list first.")
        return faq.preview(Marks(undone=[query])), []

    def commit(change: Change, query: str) -> Updates:
        faq.apply(change)
        return {listed.chosen: None, notice: card("done", f"“{brief(query)}” has no mark now")}

    listed.fill([*opened, notice.change], choices)
    edit_faq([undo.click], plan, commit, [listed.chosen], [listed.chosen], notice, confirmation="Yes, undo it")
    if queue:
        with gr.Accordion("Download your decisions", open=False):
            gr.Markdown("These are the hard cases only. They cannot measure the bot or set its thresholds.")
            button = gr.Button("Download the decisions")
            widgets.download(button, "hard-cases.csv", lambda path: _write_labels(path, queue), gr.HTML())


def _in_words(mark: Mark) -> str:
    return f"“{brief(mark.query)}” {_EFFECTS[mark.verdict].format(brief(mark.entry or ''))}"


def _write_labels(path: Path, queue: ReviewQueue) -> None:
    rows = ((query.text, query.entry, query.times, True) for query in queue.labels())
    write_table(path, ["query", "entry", "times_asked", HARD_CASES_COLUMN], rows)
