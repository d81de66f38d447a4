"""A relay on loopback that stands for the network before a database: it delays each answer, and counts round trips."""

import contextlib
import queue
import socket
import threading
import time
from collections.abc import Iterator
from urllib.parse import urlsplit


class SlowLink:
    def __init__(self, url: str, round_trip_seconds: float) -> None:
        self.server = "127.0.0.1", urlsplit(url).port
        self.one_way_seconds = round_trip_seconds / 2
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = url.replace(f":{self.server[1]}/", f":{self.listener.getsockname()[1]}/")
        self.connection_count = 0
        self.round_trips = 0  # How often a client has spoken after its server, over all connections.

    def accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                client = self.listener.accept()[0]
                self.connection_count += 1
                threading.Thread(target=self.relay, args=[client], daemon=True).start()

    def relay(self, client: socket.socket) -> None:
        with client, socket.create_connection(self.server) as server:
            answered = threading.Event()
            answers = threading.Thread(target=self.pass_on, args=[server, client, answered, False], daemon=True)
            answers.start()
            self.pass_on(client, server, answered, True)
            answers.join()

    def pass_on(self, source: socket.socket, sink: socket.socket, answered: threading.Event, asks: bool) -> None:
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        under_way: queue.SimpleQueue[tuple[float, bytes]] = queue.SimpleQueue()
        delivery = threading.Thread(target=self.deliver, args=[under_way, sink], daemon=True)
        delivery.start()
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 18):
                self.round_trips += asks and answered.is_set()
                (answered.clear if asks else answered.set)()
                under_way.put((time.monotonic() + self.one_way_seconds, data))
        under_way.put((0, b""))
        delivery.join()

    @staticmethod
    def deliver(under_way: queue.SimpleQueue[tuple[float, bytes]], sink: socket.socket) -> None:
        with contextlib.suppress(OSError):
            for due, data in iter(under_way.get, (0, b"")):
                if (wait := due - time.monotonic()) > 0:
                    time.sleep(wait)
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)


@contextlib.contextmanager
def slow_link(url: str, round_trip_seconds: float = 0) -> Iterator[SlowLink]:
    """The relay's `url` leads to the server on this machine that `url` names."""
    link = SlowLink(url, round_trip_seconds)
    with link.listener:
        threading.Thread(target=link.accept, daemon=True).start()
        try:
            yield link
        finally:
            link.listener.shutdown(socket.SHUT_RDWR)
