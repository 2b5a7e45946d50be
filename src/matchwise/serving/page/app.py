"""The page. `matchwise serve` mounts it, and a copy of this file runs as the `app.py` of a Hugging Face Space."""

import os
from typing import Any

import gradio as gr
from fastapi import FastAPI

from matchwise.serving.page.ask import ask_tab
from matchwise.serving.page.compare import compare_tab
from matchwise.serving.page.entries import entries_tab
from matchwise.serving.page.parts import STYLE
from matchwise.serving.page.review import review_tab
from matchwise.serving.service import Service

_SECONDS_A_FILE_STAYS = 3600
_MOST_WAITING_CLICKS = 64


def build_page(service: Service, *, editable: bool = True) -> gr.Blocks:
    files = _SECONDS_A_FILE_STAYS, _SECONDS_A_FILE_STAYS
    with gr.Blocks(title="matchwise", analytics_enabled=False, delete_cache=files) as page:
        gr.Markdown("# matchwise")
        if service.matching:
            with gr.Tab("Compare"):
                compare_tab(service.matching)
        if answering := service.answering:
            with gr.Tab("Ask"):
                ask_tab(answering)
            if editable:
                with gr.Tab("Entries") as tab:
                    entries_tab(answering.faq, [tab.select])
            if editable and answering.queue:
                with gr.Tab("Review") as tab:
                    review_tab(answering.faq, answering.queue, [tab.select])
    return page.queue(max_size=_MOST_WAITING_CLICKS, api_open=False)


def mount_page(app: FastAPI, service: Service) -> None:
    gr.mount_gradio_app(app, build_page(service), "/", **_settings())


def _settings() -> dict[str, Any]:
    # Gradio's own fonts may come from Google, and its history of runs would keep customers' texts in the browser.
    theme = gr.themes.Base(font=["system-ui", "sans-serif"], font_mono=["ui-monospace", "monospace"])
    # Its own hints and buttons are too pale to read.
    theme.set(body_text_color_subdued="*neutral_600", button_primary_background_fill="*primary_600")
    off = dict.fromkeys(("run_history", "ssr_mode", "mcp_server", "enable_monitoring", "pwa"), False)
    return {"theme": theme, "css": STYLE, "footer_links": [], **off}


if __name__ == "__main__":
    # Anyone may visit a Space, so there the entries cannot be changed.
    served = Service.load(os.environ.get("MATCHWISE_MODEL") or None, os.environ.get("MATCHWISE_FAQ") or None)
    build_page(served, editable=False).launch(**_settings())
