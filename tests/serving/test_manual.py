"""Runs the examples of docs/serving.md that start a server or call one, on a free port and with tiny models."""

import json
import re
import runpy
import shlex
import shutil
import subprocess
import threading
from importlib import import_module

import gradio as gr
import pytest
import uvicorn
from runs import ROOT
from servers import wait_until
from shop import ENTRIES, save_shop_embedder

from matchwise import FAQ

PAGE = (ROOT / "docs/serving.md").read_text(encoding="utf-8")


def block(start):
    return re.search(rf"^```\w+\n({start}.*?)^```", PAGE, re.DOTALL | re.MULTILINE)[1]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
@pytest.mark.parametrize("command", block("matchwise serve").splitlines(), ids=["plain", "faq"])
def test_the_server_and_its_clients(command, matchwise_command, shipped, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FAQ.build(ENTRIES, "bot", tune=False, embedder=str(save_shop_embedder(tmp_path / "embedder")))
    replies = {}

    def run_the_clients(app, listener):
        address = f"127.0.0.1:{listener.getsockname()[1]}"
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
        (thread := threading.Thread(target=server.run, args=([listener],), daemon=True)).start()
        try:
            wait_until(lambda: server.started)
            curl, python = (re.sub(r"[\w.]+:8000", address, block(start)) for start in ("curl", "import cohere"))
            replies["curl"] = [
                json.loads(subprocess.check_output(call, shell=True)) for call in re.split("\n(?=curl)", curl)
            ]
            exec(python, replies)
        finally:
            server.should_exit = True
            thread.join(60)

    monkeypatch.setattr(import_module("matchwise.cli.serve"), "listen", run_the_clients)
    status, _, log = matchwise_command(*shlex.split(command, comments=True)[1:], "--port", 0)
    assert status == 0, log
    matched, asked = replies["curl"]
    assert matched["results"][0]["differences"][0]["kind"] == "negation"
    assert asked["results"][0]["query"] == "How can I pay?" if "--faq" in command else "FAQ" in asked["message"]
    assert len(replies["ranked"].results) == 2


def test_a_space_shows_only_compare_and_ask(dcmatch_folder, bot, monkeypatch):
    pages = []
    monkeypatch.setattr(gr.Blocks, "launch", lambda page, **settings: pages.append(page))
    monkeypatch.setenv("MATCHWISE_MODEL", str(dcmatch_folder))
    monkeypatch.setenv("MATCHWISE_FAQ", str(bot))
    runpy.run_path(ROOT / "src/matchwise/serving/page/app.py", run_name="__main__")
    assert [block.label for block in pages[0].blocks.values() if isinstance(block, gr.Tab)] == ["Compare", "Ask"]
