"""As much of the Hub's API as a push and a download need, on loopback."""

import base64
import hashlib
import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

TOKEN = "hf_stand_in"
COMMIT = "0123456789abcdef0123456789abcdef01234567"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        hub, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = urlsplit(self.path).path
        if self.headers.get("Authorization") != f"Bearer {TOKEN}":
            return self.answer({"error": "Invalid credentials"}, 401)
        if path == "/api/repos/create":
            asked = json.loads(body)
            repo = f"{asked.get('organization') or 'someone'}/{asked['name']}"
            if repo not in hub.repos and asked.get("visibility") == "private":
                hub.private.add(repo)
            hub.repos.setdefault(repo, {})
            return self.answer({"url": f"{hub.url}/{repo}"})
        if path == "/api/validate-yaml":
            return self.answer({"errors": [], "warnings": []})
        repo, action = re.fullmatch(r"/api/models/(.+)/(preupload|commit)/main", path).groups()
        if action == "preupload":
            plan = {"uploadMode": "regular", "shouldIgnore": False}
            return self.answer({"files": [{"path": file["path"]} | plan for file in json.loads(body)["files"]]})
        if hub.refuses_commits:
            return self.answer({"error": "Storage quota exceeded"}, 403)
        for line in map(json.loads, body.splitlines()):
            if line["key"] == "file":
                hub.repos[repo][line["value"]["path"]] = base64.b64decode(line["value"]["content"])
            elif line["key"] == "deletedFile":
                del hub.repos[repo][line["value"]["path"]]
        return self.answer({"commitUrl": f"{hub.url}/{repo}/commit/{COMMIT}", "commitOid": COMMIT})

    def do_GET(self):
        path = unquote(urlsplit(self.path).path)
        repo, rest = re.fullmatch(r"(?:/api/models)?/([^/]+/[^/]+)(.*)", path).groups()
        if (files := self.server.repos.get(repo)) is None:
            return self.answer({"error": "No such repository"}, 404, {"X-Error-Code": "RepoNotFound"})
        if rest == "/auth-check/write":
            may_write = self.headers.get("Authorization") == f"Bearer {TOKEN}"
            return self.answer({}) if may_write else self.answer({"error": "No write access"}, 403)
        if re.fullmatch(r"(/revision/\w+)?", rest):
            about = {"id": repo, "sha": COMMIT, "pipeline_tag": "text-classification"}
            about["private"] = repo in self.server.private
            return self.answer(about | {"siblings": [{"rfilename": name} for name in files]})
        if re.fullmatch(r"/tree/\w+", rest):
            listed = [{"path": name, "size": len(data), "oid": _hash(data)} for name, data in files.items()]
            return self.answer([{"type": "file"} | file for file in listed])
        if (data := files.get(re.sub(r"/resolve/\w+/", "", rest))) is None:
            return self.answer({"error": "No such file"}, 404, {"X-Error-Code": "EntryNotFound"})
        return self.answer(data, headers={"ETag": f'"{_hash(data)}"'})

    do_HEAD = do_GET

    def answer(self, content, status=200, headers=None):
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), "X-Repo-Commit": COMMIT, **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


def _hash(data):
    return hashlib.sha1(data).hexdigest()


@contextmanager
def running_hub():
    """`repos` maps each repository to its files' bytes, and `private` names some of them."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as hub:
        hub.repos, hub.refuses_commits, hub.url = {}, False, f"http://127.0.0.1:{hub.server_port}"
        hub.private = set()
        threading.Thread(target=hub.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield hub
        finally:
            hub.shutdown()
