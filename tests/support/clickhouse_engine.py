"""Serves the engine of a current ClickHouse on loopback. The library has all of the server but its HTTP interface, of
which this is the part that Millrace uses. Usage: clickhouse_engine.py LIBRARY PORT"""

import contextlib
import ctypes
import http.server
import io
import re
import sys
import tempfile
import threading
import urllib.parse
from collections.abc import Iterator

INSERT_WITH_ROWS = re.compile(rb"(INSERT INTO [^\n]*?) ((?:SETTINGS [^\n]* )?FORMAT \w+)\n")
NO_SETTINGS = {"database", "query_id", "wait_end_of_query"}

Settings = tuple[tuple[str, str], ...]


class Engine:
    def __init__(self, path: str) -> None:
        self.library = library = ctypes.CDLL(path)
        pointer, size, text = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_char_p
        for name, result, arguments in [
            ("chdb_connect", ctypes.POINTER(pointer), [ctypes.c_int, ctypes.POINTER(text)]),
            ("chdb_query_n", pointer, [pointer, text, size, text, size]),
            ("chdb_result_buffer", pointer, [pointer]),
            ("chdb_result_length", size, [pointer]),
            ("chdb_result_error", text, [pointer]),
            ("chdb_destroy_query_result", None, [pointer]),
        ]:
            function = getattr(library, name)
            function.restype, function.argtypes = result, arguments
        self.idle: dict[Settings, list[int]] = {}
        self.lock = threading.Lock()

    def run(self, session: int, sql: bytes) -> bytes:
        result = self.library.chdb_query_n(session, sql, len(sql), b"TabSeparated", 12)
        try:
            if error := self.library.chdb_result_error(result):
                raise RuntimeError(error)
            return ctypes.string_at(self.library.chdb_result_buffer(result), self.library.chdb_result_length(result))
        finally:
            self.library.chdb_destroy_query_result(result)

    @contextlib.contextmanager
    def session(self, settings: Settings) -> Iterator[int]:
        """Lends a session with these settings, which nothing else uses meanwhile."""
        with self.lock:
            idle = self.idle.setdefault(settings, [])
            if not idle:
                arguments = (ctypes.c_char_p * 2)(b"clickhouse", b"--path=data")
                idle.append(self.library.chdb_connect(2, arguments)[0])
                for name, value in settings:
                    self.run(idle[0], f"SET {name} = '{value}'".encode())
            session = idle.pop()
        try:
            yield session
        finally:
            idle.append(session)

    def answer(self, body: io.BufferedIOBase, size: int, options: dict[str, str]) -> bytes:
        """Reads a request's body of that size, and runs it. Throws EOFError if the body is cut short."""
        settings = tuple(item for item in options.items() if item[0] not in NO_SETTINGS)
        first_line = body.readline(size)
        insert = INSERT_WITH_ROWS.match(first_line)
        with tempfile.NamedTemporaryFile(dir=".") if insert else io.BytesIO() as rest:
            left = size - len(first_line)
            while left > 0:
                piece = body.read(min(left, 1 << 18))
                if not piece:
                    raise EOFError
                left -= rest.write(piece)
            rest.seek(0)
            sql = (
                b"%s FROM INFILE '%s' %s" % (insert[1], rest.name.encode(), insert[2])
                if insert
                else first_line + rest.read()
            )
            with self.session(settings) as session:
                self.run(session, f"USE `{options.get('database', 'default')}`".encode())
                return self.run(session, sql)


def serve(engine: Engine, port: int) -> None:
    class Handler(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def log_message(self, *arguments: object) -> None:
            pass

        def do_POST(self) -> None:
            options = dict(urllib.parse.parse_qsl(urllib.parse.urlsplit(self.path).query))
            try:
                status, answer = 200, engine.answer(self.rfile, int(self.headers["Content-Length"]), options)
            except EOFError:
                return
            except RuntimeError as error:
                status, answer = 500, error.args[0]
            with contextlib.suppress(OSError):
                self.send_response(status)
                self.send_header("Content-Length", str(len(answer)))
                self.end_headers()
                self.wfile.write(answer)

    http.server.ThreadingHTTPServer(("127.0.0.1", port), Handler).serve_forever()


if __name__ == "__main__":
    serve(Engine(sys.argv[1]), int(sys.argv[2]))
