"""Times requests beside 100 event streams and 1,000 idle or slow connections. See docs/performance.md."""

import contextlib
import http.client
import resource
import socket
import ssl
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from api import Api, serve
from common import parse_options

MOST_RATIO = 3
MOST_SECONDS = 1
REQUESTS = 200

FLOW = """nodes:
  one: {type: values, rows: [{n: 1}]}
  nap: {type: js, input: one, timeout: 20m, script: "sleep(600000); return record"}
  out: {type: write, input: nap, table: never}
"""
SIGN_IN = b"POST /api/v1/session HTTP/1.1\r\nContent-Type: application/json\r\nContent-Length: 9000\r\n\r\n"
HEALTH = b"GET /healthz HTTP/1.1\r\nHost: bench\r\n\r\n"


def lay_out(root: Path, is_secure: bool) -> ssl.SSLContext | None:
    """The deadlines are long, so that no connection is given up while the requests are timed."""
    (root / "flows").mkdir()
    (root / "flows/nap.yaml").write_text(FLOW)
    tls = "tls_certificate: server.crt, tls_key: server.key, " * is_secure
    (root / "millrace.yaml").write_text(f"server: {{{tls}header_timeout: 10m, stall_timeout: 10m}}")
    if not is_secure:
        return None
    command = "openssl req -x509 -newkey rsa:2048 -nodes -keyout server.key -out server.crt -subj /CN=bench"
    subprocess.run(
        [*command.split(), "-addext", "subjectAltName=IP:127.0.0.1"], cwd=root, check=True, capture_output=True
    )
    return ssl.create_default_context(cafile=root / "server.crt")


@contextlib.contextmanager
def crowd(api: Api, run: int) -> Iterator[float]:
    """Holds the connections open, and gives the seconds from asking for all the streams to the last first event."""
    with contextlib.ExitStack() as opened:

        def dial(data: bytes) -> socket.socket:
            client = socket.create_connection(("127.0.0.1", api.connection.port), timeout=60)
            if api.tls:
                client = api.tls.wrap_socket(client, server_hostname="127.0.0.1")
            opened.enter_context(client).sendall(data)
            return client

        def trickle() -> None:
            while not ended.wait(1):
                for client in slow:
                    client.sendall(b" ")

        request = f"GET /api/v1/runs/{run}/events HTTP/1.1\r\nCookie: {api.headers['Cookie']}\r\n\r\n".encode()
        start = time.perf_counter()
        streams = [http.client.HTTPResponse(dial(request)) for _ in range(100)]
        for stream in streams:
            stream.begin()
            if not stream.readline().startswith(b"event:"):
                sys.exit(f"An event stream was answered with {stream.status}.")
        seconds = time.perf_counter() - start
        for data in [b"", HEALTH] * 250:
            dial(data)
        slow = [dial(data) for data in [HEALTH[:-4], SIGN_IN] * 250]
        ended = threading.Event()
        trickler = threading.Thread(target=trickle)
        trickler.start()
        try:
            yield seconds
        finally:
            ended.set()
            trickler.join()
        for client in slow:
            client.sendall(b" ")  # This fails if the server has given one up.


def time_requests(api: Api) -> list[float]:
    """They are spread over two seconds, so that some meet the slow clients' bytes."""
    times = []
    for _ in range(REQUESTS):
        api.call("/flows")
        times.append(api.seconds)
        time.sleep(0.01)
    return times


def main() -> int:
    program = parse_options(__doc__).program
    resource.setrlimit(resource.RLIMIT_NOFILE, (4096, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    met = True
    print(f"\n{'':6}{'crowded':>12}{'quiet':>12}{'ratio':>7}{'slowest':>12}{'100 streams':>13}")
    for scheme in ["http", "https"]:
        with tempfile.TemporaryDirectory() as folder:
            root = Path(folder)
            with serve(program, root, lay_out(root, scheme == "https")) as api:
                run = api.call("/flows/nap/runs", {})["run"]
                quiet = statistics.median(time_requests(api))
                with crowd(api, run) as opening:
                    times = time_requests(api)
        crowded = statistics.median(times)
        print(
            f"{scheme:6}{crowded * 1000:9.2f} ms{quiet * 1000:9.2f} ms{crowded / quiet:7.2f}"
            f"{max(times) * 1000:9.0f} ms{opening * 1000:10.0f} ms",
            flush=True,
        )
        met &= crowded / quiet < MOST_RATIO and max(times) < MOST_SECONDS
    if not met:
        print(f"A ratio has reached {MOST_RATIO}, or a request has taken {MOST_SECONDS} s.")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
