"""What the tabs share. Every text reaches the browser through `Markup.format`, which escapes it."""

from collections.abc import Callable, Iterator
from functools import wraps
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import gradio as gr
from markupsafe import Markup

from matchwise.data.cleaning import clean
from matchwise.data.faq.entries import Entry
from matchwise.errors import MatchwiseError
from matchwise.files.limits import MAX_TEXT_CHARACTERS
from matchwise.serving.errors import failure

MOST_LISTED = 20
_LABEL_CHARACTERS = 120

STYLE = """
.card { border: 1px solid var(--border-color-primary); border-left: 6px solid var(--tone); border-radius: 8px;
  padding: 12px 16px; overflow-wrap: anywhere; }
.card h3 { margin: 0 0 4px; }
.card p, .card li { white-space: pre-wrap; margin: 6px 0; }
.card .aside { color: var(--body-text-color-subdued); }
.card mark { background: #fde68a; color: #111; border-radius: 3px; padding: 0 2px; }
.match, .done { --tone: #15803d; } .review { --tone: #d97706; } .no_match, .refused { --tone: #b91c1c; }
.rows .wrap { flex-direction: column; align-items: stretch; } .rows label { overflow-wrap: anywhere; }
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


def act(triggers: Any, action: Callable[..., Any], inputs: Any, notice: gr.HTML, *others: Any, **how: Any) -> None:
    """Run `action` at any of the triggers. A refusal shows in `notice`, and leaves what the person typed as it is."""

    @wraps(action)
    def guarded(*values: Any) -> Any:
        try:
            return action(*values)
        except Exception as error:
            # Not as `gr.Error`, which takes its message for HTML.
            message = str(error) if isinstance(error, MatchwiseError) else failure(error).detail
            return {notice: card("refused", "That did not work", paragraph(message))}

    gr.on(triggers, guarded, inputs, [notice, *others], api_visibility="private", show_progress="minimal", **how)


def download(label: str, name: str, write: Callable[[Path], None]) -> None:
    """A button that makes a file, and then offers it."""
    button, offer = gr.Button(label), gr.File(label="Click the size to save the file", visible=False)

    def make() -> Iterator[Any]:
        # Gradio copies the file before it asks for the next value.
        with TemporaryDirectory() as folder:
            write(Path(folder, name))
            yield gr.File(str(Path(folder, name)), visible=True)

    button.click(make, None, offer, api_visibility="private")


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
