"""A stand-in for the Hugging Face Hub on the loopback address, for the real client to talk to."""

import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

COMMIT = "ab" * 20


class LocalHub(ThreadingHTTPServer):
    """Serves each folder `root`/OWNER/NAME, and lists the files that were `downloaded`."""

    def __init__(self, root):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.root, self.downloaded, self.gated = root, [], False
        self.address = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        asked = re.match(r"(?:/api/models)?/([^/]+/[^/?]+)(?:/resolve/\w+/(.+))?", self.path)
        name, file = asked.groups() if asked else ("none", None)
        folder = self.server.root / name
        if not folder.is_dir():
            self._answer(404, error="RepoNotFound")
        elif file is None:
            files = [{"rfilename": str(path.relative_to(folder))} for path in folder.rglob("*.*")]
            self._answer(200, json.dumps({"id": name, "sha": COMMIT, "siblings": files}).encode())
        elif self.server.gated:
            self._answer(403, error="GatedRepo")
        else:
            if self.command == "GET":
                self.server.downloaded.append(file)
            self._answer(200, (folder / file).read_bytes())

    do_HEAD = do_GET

    def _answer(self, status, body=b"", error=None):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", f'"{hashlib.sha256(body).hexdigest()}"')
        self.send_header("X-Repo-Commit", COMMIT)
        if error:
            self.send_header("X-Error-Code", error)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass
