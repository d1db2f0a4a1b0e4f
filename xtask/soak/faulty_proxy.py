"""An HTTP proxy on loopback that fails, drops, cuts and delays some requests to a server like S3."""

import collections
import contextlib
import enum
import http.client
import http.server
import random
import threading
import time
from collections.abc import Iterator
from typing import NamedTuple

# The shares of requests that fail, and that are held up. Those that commit or publish get three times as much.
FAILED, DELAYED = 0.03, 0.01
ERROR_BODY = b"<Error><Code>InternalError</Code><Message>injected</Message></Error>"


class Fault(enum.Enum):
    FAIL = enum.auto()
    THROTTLE = enum.auto()
    DROP = enum.auto()
    APPLY_THEN_FAIL = enum.auto()
    APPLY_THEN_DROP = enum.auto()
    CUT_REPLY = enum.auto()


class Reply(NamedTuple):
    status: int
    headers: list[tuple[str, str]]
    body: bytes


class FaultyProxy(http.server.ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, upstream_port: int, seed: int, counts: collections.Counter[str]) -> None:
        super().__init__(("127.0.0.1", 0), Relay)
        self.upstream_port = upstream_port
        self.dice = random.Random(seed)
        self.counts = counts
        self.is_failing = False
        self.under_way: set[object] = set()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, *_: object) -> None:
        """Clients are killed all the time."""

    def choose_fault(self, is_critical: bool) -> Fault | None:
        """Picks what happens to a request. A delay is served here."""
        self.counts["proxy: requests"] += 1
        roll = self.dice.random() / (3 if is_critical else 1)
        if not self.is_failing or roll >= FAILED + DELAYED:
            return None
        if roll >= FAILED:
            self.counts["proxy: delay"] += 1
            time.sleep(self.dice.uniform(0.05, 1.5))
            return None
        fault = self.dice.choice(list(Fault))
        self.counts[f"proxy: {fault.name.lower()}"] += 1
        return fault

    @contextlib.contextmanager
    def tracking(self, request: object) -> Iterator[None]:
        self.under_way.add(request)
        try:
            yield
        finally:
            self.under_way.remove(request)

    def drain(self) -> None:
        """Waits for the requests that killed clients have left under way."""
        time.sleep(0.05)
        while self.under_way:
            time.sleep(0.05)


class Relay(http.server.BaseHTTPRequestHandler):
    server: FaultyProxy
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_: object, **__: object) -> None:
        pass

    def relay(self) -> None:
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length)
        if len(body) < length:
            raise ConnectionError
        is_critical = self.command == "POST" or "If-None-Match" in self.headers or "x-amz-copy-source" in self.headers
        reply = Reply(500, [], ERROR_BODY)
        with self.server.tracking(self):
            fault = self.server.choose_fault(is_critical)
            if fault is Fault.THROTTLE:
                reply = Reply(503, [], ERROR_BODY)
            elif fault is Fault.APPLY_THEN_FAIL:
                self.forward(body)
            elif fault not in (Fault.FAIL, Fault.DROP):
                reply = self.forward(body)
        if fault in (Fault.DROP, Fault.APPLY_THEN_DROP):
            raise ConnectionError
        self.answer(reply, is_cut=fault is Fault.CUT_REPLY)

    def forward(self, body: bytes) -> Reply:
        link = http.client.HTTPConnection("127.0.0.1", self.server.upstream_port, timeout=120)
        with contextlib.closing(link):
            link.request(self.command, self.path, body, dict(self.headers))
            response = link.getresponse()
            return Reply(response.status, response.getheaders(), response.read())

    def answer(self, reply: Reply, is_cut: bool) -> None:
        headers = {name.lower(): value for name, value in reply.headers}
        # The reply to a HEAD has the length of a body that it leaves out.
        if self.command != "HEAD":
            headers["content-length"] = str(len(reply.body))
        self.send_response_only(reply.status)
        for name, value in headers.items():
            if name not in ("transfer-encoding", "connection"):
                self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(reply.body[: len(reply.body) // 2] if is_cut else reply.body)
        self.close_connection = is_cut

    do_GET = do_PUT = do_POST = do_HEAD = do_DELETE = relay
