"""A server on a workspace, and a signed-in client that times its requests."""

import contextlib
import http.client
import json
import os
import ssl
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from common import Run


class Api:
    def __init__(self, link: str, tls: ssl.SSLContext | None) -> None:
        place = "127.0.0.1", urlsplit(link).port
        self.connection = (
            http.client.HTTPSConnection(*place, context=tls) if tls else http.client.HTTPConnection(*place)
        )
        self.tls = tls
        self.headers = {"Content-Type": "application/json"}
        session = self.call(
            "/setup", {"token": urlsplit(link).fragment, "name": "bench", "password": os.urandom(8).hex()}
        )
        self.headers |= {"Cookie": self.cookie.split(";")[0], "X-CSRF-Token": session["csrf_token"]}

    def call(self, path: str, body: Any = None) -> Any:
        """Leaves the time until the last byte in `seconds`."""
        self.connection.close()
        start = time.perf_counter()
        self.connection.request(
            "GET" if body is None else "POST",
            "/api/v1" + path,
            None if body is None else json.dumps(body),
            self.headers,
        )
        response = self.connection.getresponse()
        content = response.read()
        self.seconds = time.perf_counter() - start
        self.cookie = response.headers.get("Set-Cookie", "")
        if response.status >= 300:
            sys.exit(f"{path} answered {content!r}")
        return json.loads(content)

    def run_flow(self, flow: str) -> Run:
        """From the request to the end of the run's events. The worker's memory is not measured."""
        start = time.perf_counter()
        path = f"/runs/{self.call(f'/flows/{flow}/runs', {})['id']}"
        self.connection.request("GET", f"/api/v1{path}/events", None, self.headers)
        self.connection.getresponse().read()
        seconds = time.perf_counter() - start
        if (run := self.call(path))["status"] != "succeeded":
            sys.exit(f"This failed: {run}")
        return Run(seconds, 0, "")


@contextlib.contextmanager
def serve(program: Path, root: Path, tls: ssl.SSLContext | None = None) -> Iterator[Api]:
    with subprocess.Popen([program, "-C", root, "serve", "--port", "0"], stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            yield Api(process.stdout.readline().split()[-1], tls)
        finally:
            process.terminate()
