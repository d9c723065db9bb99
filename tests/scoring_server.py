"""A scoring service on loopback that speaks MLflow's protocol, and misbehaves on request."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd


class ScoringServer(ThreadingHTTPServer):
    """`script` says what to do with each request in turn: None to score it, "hang", "drop",
    or (status, body, headers). A body may be bytes, and a header of None is left out.
    After the script, every request is scored. A `strict` server rejects NaN and Infinity."""

    def __init__(self, model, script=(), strict=False):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.model, self.script = model, list(script)
        self.requests, self.scored = [], []
        self.strict = strict
        self.hanging, self.released = threading.Event(), threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}/invocations"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def shutdown(self):
        self.released.set()
        super().shutdown()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        text = self.rfile.read(int(self.headers["Content-Length"]))
        body = json.loads(text)
        server.requests.append((self.headers, body))
        reply = server.script.pop(0) if server.script else None
        if server.strict and (b"NaN" in text or b"Infinity" in text):
            reply = 400, "", {}
        if reply == "hang":
            server.hanging.set()
            server.released.wait(30)
        if reply in ("hang", "drop"):
            return
        if reply is None:
            rows = pd.DataFrame(**body["dataframe_split"])
            server.scored += map(tuple, body["dataframe_split"]["data"])
            reply = 200, json.dumps({"predictions": list(map(float, server.model(rows)))}), {}
        status, content, headers = reply
        content = content.encode() if isinstance(content, str) else content
        with contextlib.suppress(ConnectionError):
            self.send_response(status)
            for name, value in {"Content-Length": len(content), **headers}.items():
                if value is not None:
                    self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *_):
        pass
