"""The stand-in Hub, with commits that follow its files, a record of requests, and outages."""

import hashlib
import time
from contextlib import contextmanager
from unittest import mock

import hub_stand_in
import pytest
from huggingface_hub import constants


class Handler(hub_stand_in.Handler):
    def do_GET(self):
        self.server.requests.append(self.path)
        self.server.authorizations.append(self.headers.get("Authorization"))
        if any(part in self.path for part in self.server.down):
            return self.answer({"error": "Service unavailable"}, 503)
        return super().do_GET()

    do_HEAD = do_GET

    def answer(self, content, status=200, headers=None):
        files = next((files for repo, files in self.server.repos.items() if f"/{repo}" in self.path), {})
        if isinstance(content, dict) and "sha" in content:
            content = content | {"sha": commit_of(files)}
        super().answer(content, status, {"X-Repo-Commit": commit_of(files), **(headers or {})})


def commit_of(files):
    return hashlib.sha1(b"".join(name.encode() + files[name] for name in sorted(files))).hexdigest()


def files_of(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@contextmanager
def unsteady_hub(cache):
    """A request gets 503 if its path holds one of `down`."""
    with hub_stand_in.running_hub() as hub, pytest.MonkeyPatch.context() as patch:
        hub.RequestHandlerClass, hub.requests, hub.authorizations, hub.down = Handler, [], [], []
        patch.setattr(constants, "ENDPOINT", hub.url)
        patch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", hub.url + "/{repo_id}/resolve/{revision}/{filename}")
        patch.setattr(constants, "HF_HUB_OFFLINE", False)
        patch.setattr(constants, "HF_HUB_CACHE", str(cache))
        patch.delenv("SENTENCE_TRANSFORMERS_HOME", raising=False)
        # The client waits between its tries.
        patch.setattr("huggingface_hub.utils._http.time", mock.Mock(wraps=time, sleep=lambda seconds: None))
        yield hub
