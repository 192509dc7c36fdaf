"""A loopback replica of the parts of the model hub that a download uses."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pytest
from huggingface_hub import constants

REVISION = "a" * 40


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repositories = {}  # name: {file name: bytes}, or an HTTP status
        self.requests = []
        self.sent = 0
        self.honours_range = True
        self.tamper = lambda body: body
        self.midway = lambda: None  # called with half of a file sent

    def handle_error(self, request, client_address):
        """Clients hang up on purpose here."""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub = self.server
        hub.requests.append((self.command, self.path, self.headers))
        path = unquote(urlsplit(self.path).path).removeprefix("/api/models").lstrip("/")
        repository, _, name = path.partition(f"/resolve/{REVISION}/")
        files = hub.repositories.get(repository, 403)
        if isinstance(files, int):
            return self.send_error(files)
        if not name:
            listing = {"id": repository, "sha": REVISION, "siblings": [{"rfilename": n} for n in files]}
            self._headers(200, len(body := json.dumps(listing).encode()))
            return self.wfile.write(body)
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if hub.honours_range else 0
        body = files[name][start:]
        self._headers(206 if start else 200, len(body), hashlib.sha256(files[name]).hexdigest())
        if self.command == "GET":
            hub.sent += len(body)
            body = hub.tamper(body)
            self.wfile.write(body[: len(body) // 2])
            hub.midway()
            self.wfile.write(body[len(body) // 2 :])

    do_HEAD = do_GET

    def _headers(self, status, length, etag=""):
        self.send_response(status)
        for header in (("Content-Length", length), ("ETag", f'"{etag}"'), ("X-Repo-Commit", REVISION)):
            self.send_header(*header)
        self.end_headers()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """Also gives the test an empty model cache."""
    with Hub() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("PAGEGLOSS_MODELS", str(tmp_path / "模型 cache"))
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        # The variable is for child processes: this one read it on import.
        monkeypatch.setenv("HF_ENDPOINT", server.url)
        monkeypatch.setattr(constants, "ENDPOINT", server.url)
        template = server.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        yield server
        server.shutdown()
