"""Real servers on loopback: in a thread, which is quick, or as the command."""

import os
import re
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import httpx
import uvicorn

from matchwise.cli.serve import bind
from matchwise.serving.app import create_app


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@contextmanager
def serving(service, *, key=None, hosts=(), max_texts=256, max_queue=256, port=0, wrap=lambda app: app):
    """Gives a client of the server, which sends no key."""
    app = wrap(create_app(service, key, hosts, max_texts, max_queue))
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False, ws="none"))
    with bind("127.0.0.1", port, may_be_public=False) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        wait_until(lambda: server.started)
        try:
            with _client(f"http://127.0.0.1:{listener.getsockname()[1]}") as client:
                yield client
        finally:
            server.should_exit = True
            thread.join(60)


@contextmanager
def serve_command(log, *arguments, **environment):
    """Gives the process and a client."""
    command = [sys.executable, "-m", "matchwise", "serve", *map(str, arguments), "--port", "0"]
    with (
        log.open("w") as file,
        subprocess.Popen(command, stdout=file, stderr=file, env=os.environ | environment) as process,
    ):
        try:
            wait_until(lambda: "Serving on" in log.read_text() or process.poll() is not None)
            assert process.poll() is None, log.read_text()
            with _client(re.search(r"Serving on (\S+)\. ", log.read_text())[1]) as client:
                yield process, client
        finally:
            process.kill()


def _client(address):
    return httpx.Client(base_url=address, timeout=120, trust_env=False)
