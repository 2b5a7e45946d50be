"""What the tabs share. Every text reaches the browser through `Markup.format`, which escapes it."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import gradio as gr
from markupsafe import Markup

from matchwise.errors import MatchwiseError
from matchwise.serving.errors import failure
from matchwise.tables.faq.entries import Entry
from matchwise.tables.formats.limits import MAX_TEXT_CHARACTERS
from matchwise.text.cleaning import clean

Updates = dict[Any, Any]

MOST_LISTED = 50
_LABEL_CHARACTERS = 120

# A button of Gradio's can offer only a file that was made before the click.
_SAVE = """file => {
  if (file) Object.assign(document.createElement("a"), {href: file.url, download: file.orig_name}).click();
}"""

STYLE = """
.html-container { padding: 0 !important; }
.card { background: var(--background-fill-secondary); border-left: 6px solid var(--tone); border-radius: 8px;
  padding: 12px 16px; overflow-wrap: anywhere; }
.card h3 { margin: 0 0 4px; }
.card p, .card li { white-space: pre-wrap; margin: 6px 0; }
.card .text { font-size: 1.15em; }
.card .aside { color: var(--body-text-color-subdued); }
.card mark { background: #fde68a; color: #111; border-radius: 3px; padding: 0 2px; }
.match, .done { --tone: #15803d; } .review { --tone: #d97706; } .no_match, .refused { --tone: #b91c1c; }
.rows .wrap { flex-flow: column; align-items: stretch; max-height: 45vh; overflow-y: auto; }
.rows label { overflow-wrap: anywhere; }
button.lg { padding-inline: 8px !important; }
.tab-container button { padding: 0 10px !important; }
main.app, .app.fillable { padding-inline: 12px !important; }
"""


def card(tone: str, heading: str, *parts: Markup) -> Markup:
    return Markup('<div class="card {}" role="status"><h3>{}</h3>{}</div>').format(tone, heading, Markup().join(parts))


def paragraph(text: str) -> Markup:
    return Markup("<p>{}</p>").format(text)


def aside(text: str) -> Markup:
    return Markup('<p class="aside">{}</p>').format(text)


def typed(text: str | None, what: str) -> str:
    """`what` ends the sentence "Type ..."."""
    if text is None or not clean(text):
        raise MatchwiseError(f"Type {what}.")
    if len(text) > MAX_TEXT_CHARACTERS:
        raise MatchwiseError(f"That is too long. A text can have {MAX_TEXT_CHARACTERS:,} characters.")
    return text


def act(
    triggers: Any,
    action: Callable[..., Any],
    inputs: Any,
    notice: gr.HTML,
    *others: Any,
    if_refused: Callable[[], Updates] = dict,
    **how: Any,
) -> Any:
    """Run `action` at any of the triggers. A refusal shows in `notice`, and leaves what the person typed as it is."""

    @wraps(action)
    def guarded(*values: Any) -> Any:
        try:
            return action(*values)
        except Exception as error:
            # Not as `gr.Error`, which takes its message for HTML.
            message = str(error) if isinstance(error, MatchwiseError) else failure(error).detail
            return if_refused() | {notice: card("refused", "That did not work", paragraph(message))}

    # Gradio would check a choice against a list that a restart forgets, and log the text. An upload needs its check.
    how["preprocess"] = isinstance(inputs, gr.UploadButton)
    return gr.on(triggers, guarded, inputs, [notice, *others], api_visibility="private", show_progress="minimal", **how)


def download(button: gr.Button, name: str, write: Callable[[Path], None], notice: gr.HTML) -> None:
    """A click makes a file, and saves it."""
    made = gr.File(visible="hidden")

    def make() -> Updates:
        with TemporaryDirectory() as folder:
            write(Path(folder, name))
            return {made: made.move_resource_to_block_cache(Path(folder, name))}

    making = act(button.click, make, None, notice, made, if_refused=lambda: {made: None})
    making.then(None, made, js=_SAVE, api_visibility="private")


def containing(words: str, entries: list[Entry]) -> list[Entry]:
    wanted = words.casefold().split()

    def has_them(entry: Entry) -> bool:
        text = " ".join([entry.id, entry.title or "", *entry.questions, entry.answer or ""]).casefold()
        return all(word in text for word in wanted)

    return list(filter(has_them, entries))


def choice(entry: Entry) -> tuple[str, str]:
    """What a list shows, and the id."""
    name, question = entry.title or entry.id, entry.questions[0]
    return brief(name if name == question else f"{name}: {question}"), entry.id


def brief(text: str) -> str:
    return text if len(text) <= _LABEL_CHARACTERS else text[: _LABEL_CHARACTERS - 1] + "…"
