"""What the tabs share: cards, and events that act on what the page shows, however late a reply comes.

Gradio drops a click while the last one is pending, and writes a reply over whatever was typed since. So a reply goes
to a hidden box, and the browser applies only the parts of it that are still wanted. Every text reaches the browser
through `Markup.format`, which escapes it.
"""

import base64
import json
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import gradio as gr
from markupsafe import Markup

from matchwise.errors import MatchwiseError
from matchwise.faq.changes import Change, TextChange
from matchwise.serving.errors import failure
from matchwise.tables.table import MAX_TEXT_CHARACTERS
from matchwise.text.cleaning import clean

# For each component, its new value or a `gr.update`.
Updates = dict[Any, Any]

_LABEL_CHARACTERS = 120

_APPLY = """(reply, ...now) => {
  const {sent, updates} = JSON.parse(reply), isUnchanged = at => (now[at] ?? "") === (sent[at] ?? "");
  return updates.map(([update, watched]) => watched.every(isUnchanged) ? update : {__type__: "update"});
}"""
_SEND_AS_PREVIEWED = "previewed => [previewed, ...JSON.parse(previewed).values]"
_SAVE_FILE = "href => { if (href) Object.assign(document.createElement('a'), {href, download: %s}).click() }"


def in_browser(triggers: Any, js: str | Updates, inputs: Any = None, outputs: Any = None) -> None:
    """Runs a JavaScript function at once, with no request. Fixed updates can be given in its place."""
    if isinstance(js, dict):
        js, outputs = f"() => {json.dumps(list(js.values()))}", list(js)
    gr.on(triggers, None, inputs, outputs, js=js, api_visibility="private")


def act(
    triggers: Any,
    action: Callable[..., Updates],
    inputs: Sequence[Any],
    outputs: Sequence[Any],
    notices: Sequence[Any],
    *,
    about: Sequence[Any] = (),
    **options: Any,
) -> Any:
    """Runs `action` on the server at each trigger, with the values that `inputs` then have.

    A reply leaves an output alone if the person has since changed it, or any of the inputs that the action is `about`.
    `notices` are updated in any case, unless they are outputs too. The first of them shows a refusal.
    """
    notice, reply = notices[0], gr.Textbox(visible=False)
    watched: dict[Any, list[int]] = {component: [] for component in notices}
    watched |= {output: [at for at, given in enumerate(inputs) if given in (output, *about)] for output in outputs}

    def respond(*values: Any) -> str:
        try:
            updates = action(*values)
        except Exception as error:
            # Not as `gr.Error`, which takes its message for HTML.
            updates = {notice: refusal(str(error) if isinstance(error, MatchwiseError) else failure(error).detail)}
        return json.dumps({"sent": values, "updates": [(updates.get(c, gr.skip()), watched[c]) for c in watched]})

    in_browser(triggers, {notice: ""})
    # Preprocessing would check a choice against a list that the server does not keep, and log the text.
    options = {"preprocess": False, "trigger_mode": "multiple", "api_visibility": "private"} | options
    event = gr.on(triggers, respond, list(inputs), reply, show_progress="minimal", show_progress_on=notice, **options)
    event.failure(None, None, notice, js=f"() => {json.dumps(refusal('The server did not answer. Try again.'))}")
    return event.success(None, [reply, *inputs], list(watched), js=_APPLY)


def edit_faq(
    triggers: Any,
    plan: Callable[..., tuple[Change, list[str]]],
    commit: Callable[..., Updates],
    inputs: Sequence[Any],
    outputs: Sequence[Any],
    notice: gr.HTML,
    *,
    about: Sequence[Any] = (),
    confirmation: str = "Yes, change it",
) -> None:
    """As `act`, for a change to the entries. `plan` gives the change and any remarks, and `commit` applies it.

    A change that has remarks or loses text is listed first. Confirming it sends the values that were previewed, and it
    is listed again if the FAQ has changed since.
    """
    with gr.Column(visible=False) as pending:
        listed = gr.HTML()
        with gr.Row():
            confirm, cancel = gr.Button(confirmation, variant="stop", min_width=90), gr.Button("Cancel", min_width=90)
    previewed = gr.Textbox(visible=False)

    def attempt(confirmed: str | None, *values: Any) -> Updates:
        change, remarks = plan(*values)
        if not (change.losses or remarks) or (confirmed and json.loads(confirmed)["digest"] == change.digest):
            return commit(change, *values)
        texts = map(paragraph, filter(None, [change.summary(), *change.notes, change.doubt]))
        losses = Markup("<ul>{}</ul>").format(Markup().join(map(_loss_item, change.losses)))
        return {
            listed: card("review", "Nothing is changed yet. Is this right?", *texts, losses, *map(aside, remarks)),
            previewed: json.dumps({"digest": change.digest, "values": values}),
            pending: gr.update(visible=True),
        }

    notices = notice, listed, previewed, pending
    in_browser([*triggers, confirm.click, cancel.click], {pending: gr.update(visible=False)})
    act(triggers, partial(attempt, None), inputs, outputs, notices, about=about)
    act(confirm.click, attempt, [previewed, *inputs], outputs, notices, about=about, js=_SEND_AS_PREVIEWED)


def _loss_item(loss: TextChange) -> Markup:
    """The sentence quotes only the start of a long text, so the whole texts can be unfolded below it."""
    texts = {name: text for name, text in (("Now", loss.old), ("Afterwards", loss.new)) if text}
    if all(repr(text) in str(loss) for text in texts.values()):
        return Markup("<li>{}</li>").format(str(loss))
    whole = Markup().join(paragraph(f"{name}: {text}") for name, text in texts.items())
    return Markup("<li>{}<details><summary>The whole text</summary>{}</details></li>").format(str(loss), whole)


def download(button: gr.Button, name: str, write: Callable[[Path], None], notice: gr.HTML) -> None:
    """Gradio's own button can offer only a file that was made before the click."""
    content = gr.Textbox(visible=False)

    def make() -> Updates:
        with TemporaryDirectory() as folder:
            write(path := Path(folder, name))
            return {content: f"data:application/octet-stream;base64,{base64.b64encode(path.read_bytes()).decode()}"}

    in_browser(button.click, {content: ""})
    act(button.click, make, [], [content], [notice]).then(None, content, js=_SAVE_FILE % json.dumps(name))


def card(tone: str, heading: str, *parts: Markup) -> Markup:
    return Markup('<div class="card {}" role="status"><h3>{}</h3>{}</div>').format(tone, heading, Markup().join(parts))


def refusal(message: str) -> Markup:
    return card("refused", "That did not work", paragraph(message))


def paragraph(text: str) -> Markup:
    return Markup("<p>{}</p>").format(text)


def aside(text: str) -> Markup:
    return Markup('<p class="aside">{}</p>').format(text)


def typed(text: str | None, what: str) -> str:
    """The text of a box that must be filled in. `what` ends the sentence "Type ..."."""
    if text is None or not clean(text):
        raise MatchwiseError(f"Type {what}.")
    if len(text) > MAX_TEXT_CHARACTERS:
        raise MatchwiseError(f"That is too long. A text can have {MAX_TEXT_CHARACTERS:,} characters.")
    return text


def brief(text: str) -> str:
    return text if len(text) <= _LABEL_CHARACTERS else text[: _LABEL_CHARACTERS - 1] + "…"
