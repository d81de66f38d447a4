"""Throwaway servers on loopback, for the tests and the benchmark."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psycopg

NOBODY = 65534


@dataclass
class Postgres:
    port: int
    folder: Path

    def url(self, database: str = "postgres") -> str:
        return f"postgresql://postgres@127.0.0.1:{self.port}/{database}?sslmode=disable"


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def _wait_until_ready(server: Postgres, process: subprocess.Popen[bytes]) -> None:
    deadline = time.monotonic() + 60
    while process.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(psycopg.OperationalError), psycopg.connect(server.url()):
            return
        time.sleep(0.05)
    raise RuntimeError("PostgreSQL did not start:\n" + (server.folder / "log").read_text())


@contextlib.contextmanager
def postgres(settings: Sequence[str] = ()) -> Iterator[Postgres]:
    """The user `postgres` needs no password. Every other needs one, and TLS, with the certificate `server.crt`."""
    server = Postgres(free_port(), Path(tempfile.mkdtemp(prefix="millrace-postgres-")))
    owner: dict[str, Any] = {"cwd": server.folder}
    if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
        os.chown(server.folder, NOBODY, NOBODY)
        owner |= {"user": NOBODY, "group": NOBODY, "extra_groups": []}
    try:
        for command in [
            "initdb -D data -U postgres -A trust -E UTF8 --locale=C --no-sync",
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout server.key -out server.crt"
            " -days 2 -subj /CN=test -addext subjectAltName=IP:127.0.0.1",
        ]:
            subprocess.run(command.split(), check=True, capture_output=True, **owner)
        (server.folder / "data/pg_hba.conf").write_text(
            "hostnossl all postgres 127.0.0.1/32 trust\nhostssl all all 127.0.0.1/32 scram-sha-256\n"
        )
        options = ["listen_addresses=127.0.0.1", "unix_socket_directories=", "fsync=off", "ssl=on", *settings]
        options += [f"ssl_cert_file={server.folder}/server.crt", f"ssl_key_file={server.folder}/server.key"]
        arguments = ["postgres", "-D", "data", "-p", str(server.port), *(f"--{option}" for option in options)]
        with open(server.folder / "log", "w") as log, subprocess.Popen(arguments, stderr=log, **owner) as process:
            try:
                _wait_until_ready(server, process)
                yield server
            finally:
                process.send_signal(signal.SIGINT)
    finally:
        shutil.rmtree(server.folder)
