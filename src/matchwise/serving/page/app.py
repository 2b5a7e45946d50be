"""The page. `matchwise serve` mounts it, and a copy of this file runs as the `app.py` of a Hugging Face Space."""

import json
import os
from typing import Any

import gradio as gr
from fastapi import FastAPI

from matchwise.serving.page.demo import ask_tab, compare_tab
from matchwise.serving.page.entries import entries_tab
from matchwise.serving.page.review import review_tab
from matchwise.serving.service import Service

_SECONDS_AN_UPLOAD_STAYS = 3600
_MOST_WAITING_CLICKS = 64

_STYLE = """
.html-container { padding: 0 !important; }
.card { background: var(--background-fill-secondary); border-left: 6px solid var(--tone); border-radius: 8px;
  padding: 12px 16px; overflow-wrap: anywhere; }
.card h3 { margin: 0 0 4px; }
.card p, .card li { white-space: pre-wrap; margin: 6px 0; }
.card ul, .rows .wrap { max-height: 45vh; overflow-y: auto; }
.card .text { font-size: 1.15em; }
.card .aside { color: var(--body-text-color-subdued); }
.card mark { background: #fde68a; color: #111; border-radius: 3px; padding: 0 2px; }
.match, .done { --tone: #15803d; } .review { --tone: #d97706; } .no_match, .refused { --tone: #b91c1c; }
.rows .wrap { flex-flow: column; align-items: stretch; }
.rows label { overflow-wrap: anywhere; }
button.lg { padding-inline: 8px !important; }
.tab-container button { padding: 0 10px !important; }
body:has(.html-container.pending)::after { content: "Working…"; position: fixed; top: 12px; right: 16px; z-index: 9;
  padding: 6px 16px; border-radius: 16px; background: #1d4ed8; color: white; font: 600 14px system-ui, sans-serif;
  animation: working 1s 0.15s infinite alternate backwards; }
@keyframes working { from { opacity: 0; } 20% { opacity: 0.7; } }
main.app, .app.fillable { padding-inline: 12px !important; }
"""
# Gradio reloads the page after a lost connection, and runs no event until then, so this reads the boxes themselves.
# The session's storage ends with the browser's tab.
_KEEP_DRAFTS = """() => {
  const ids = %s, read = id => document.querySelector(`#${id} :is(textarea, [type=text], :checked)`)?.value;
  addEventListener("pagehide", () => ids.forEach(id => sessionStorage.setItem(id, read(id) ?? "")));
  return ids.map(id => sessionStorage.getItem(id) || undefined);
}"""


def build_page(service: Service, *, editable: bool = True) -> gr.Blocks:
    uploads = _SECONDS_AN_UPLOAD_STAYS, _SECONDS_AN_UPLOAD_STAYS
    with gr.Blocks(title="matchwise", analytics_enabled=False, delete_cache=uploads) as page:
        gr.Markdown("# matchwise")
        if service.matching:
            with gr.Tab("Compare", render_children=True):
                compare_tab(service.matching)
        if answering := service.answering:
            with gr.Tab("Ask", render_children=True):
                ask_tab(answering, editable)
            if editable:
                with gr.Tab("Entries", render_children=True) as tab:
                    entries_tab(answering.faq, tab.select)
                with gr.Tab("Review", render_children=True) as tab:
                    review_tab(answering.faq, answering.queue, tab.select)
        # A box that has an `elem_id` keeps its text through a reload.
        drafts = {box.elem_id: box for box in page.blocks.values() if box.elem_id}
        page.load(None, None, list(drafts.values()), js=_KEEP_DRAFTS % json.dumps(list(drafts)))
    return page.queue(max_size=_MOST_WAITING_CLICKS, api_open=False)


def mount_page(app: FastAPI, service: Service) -> None:
    gr.mount_gradio_app(app, build_page(service), "/", **_settings())


def _settings() -> dict[str, Any]:
    # Gradio's own fonts may come from Google, and its history of runs would keep customers' texts in the browser.
    theme = gr.themes.Base(font=["system-ui", "sans-serif"], font_mono=["ui-monospace", "monospace"])
    # Its own hints and buttons are too pale to read.
    theme.set(body_text_color_subdued="*neutral_600", button_primary_background_fill="*primary_600")
    off = dict.fromkeys(("run_history", "ssr_mode", "mcp_server", "enable_monitoring", "pwa"), False)
    return {"theme": theme, "css": _STYLE, "footer_links": [], **off}


if __name__ == "__main__":
    # Anyone may visit a Space, so there the entries cannot be changed.
    served = Service.load(os.environ.get("MATCHWISE_MODEL") or None, os.environ.get("MATCHWISE_FAQ") or None)
    build_page(served, editable=False).launch(**_settings())
