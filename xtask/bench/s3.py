"""The MinIO that `cargo xtask bench --s3` starts, and a proxy that makes it seem further away."""

from __future__ import annotations

import contextlib
import io
import os
import socket
import socketserver
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

if TYPE_CHECKING:
    import pyarrow.fs

BUCKET = "lakeql"
DELAY_S = 0.020
BLOCK = 1 << 20


def is_url(path: str) -> bool:
    return path.startswith("s3://")


def direct_endpoint() -> str:
    return os.environ["LAKEQL_E2E_S3_ENDPOINT"]


def polars_options() -> dict[str, str]:
    names = ("AWS_ENDPOINT_URL", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_REGION")
    return {name.lower(): os.environ[name] for name in names} | {"aws_allow_http": "true"}


def filesystem(endpoint: str | None = None) -> pyarrow.fs.S3FileSystem:
    import pyarrow.fs

    return pyarrow.fs.S3FileSystem(
        endpoint_override=endpoint or os.environ["AWS_ENDPOINT_URL"],
        access_key=os.environ["AWS_ACCESS_KEY_ID"],
        secret_key=os.environ["AWS_SECRET_ACCESS_KEY"],
        region=os.environ["AWS_REGION"],
    )


def remover(endpoint: str | None = None) -> Callable[[str], None]:
    bucket = filesystem(endpoint)
    return lambda url: bucket.delete_dir_contents(url.removeprefix("s3://"), missing_dir_ok=True)


def download(url: str, to: Path) -> None:
    import pyarrow.fs

    bucket, prefix = filesystem(direct_endpoint()), url.removeprefix("s3://")
    for entry in bucket.get_file_info(pyarrow.fs.FileSelector(prefix, recursive=True)):
        if entry.is_file:
            copy = to / Path(entry.path).relative_to(prefix)
            copy.parent.mkdir(parents=True, exist_ok=True)
            with bucket.open_input_file(entry.path) as content:
                copy.write_bytes(content.read())


class SlowProxy(socketserver.ThreadingTCPServer):
    """Delays and counts requests. It passes their bytes on unchanged, so signatures hold."""

    daemon_threads = True
    request_queue_size = 1024

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Relay)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.requests: list[bytes] = []
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Relay(socketserver.StreamRequestHandler):
    server: SlowProxy
    disable_nagle_algorithm = True

    def handle(self) -> None:
        port = urlsplit(direct_endpoint()).port
        with socket.create_connection(("127.0.0.1", port)) as upstream, contextlib.suppress(OSError):
            upstream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            threading.Thread(target=self.pass_replies, args=(upstream,), daemon=True).start()
            while request := self.rfile.readline():
                self.server.requests.append(request)
                time.sleep(DELAY_S)
                upstream.sendall(request)
                pass_request(self.rfile, upstream)
            upstream.shutdown(socket.SHUT_RDWR)

    def pass_replies(self, upstream: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while block := upstream.recv(BLOCK):
                self.connection.sendall(block)
            self.connection.shutdown(socket.SHUT_RDWR)


def pass_request(client: io.BufferedIOBase, upstream: socket.socket) -> None:
    """Passes on the headers and the body of one request."""
    headers = pass_headers(client, upstream)
    if b"chunked" not in headers.get(b"transfer-encoding", b""):
        pass_bytes(client, upstream, int(headers.get(b"content-length", 0)))
        return
    while line := client.readline():
        upstream.sendall(line)
        if not (size := int(line.split(b";")[0], 16)):
            break
        pass_bytes(client, upstream, size + len(b"\r\n"))
    pass_headers(client, upstream)


def pass_headers(client: io.BufferedIOBase, upstream: socket.socket) -> dict[bytes, bytes]:
    lines = []
    while (line := client.readline()).strip():
        lines.append(line)
    upstream.sendall(b"".join([*lines, line]))
    return {name: value for name, _, value in (line.lower().partition(b":") for line in lines)}


def pass_bytes(client: io.BufferedIOBase, upstream: socket.socket, count: int) -> None:
    while count and (block := client.read(min(count, BLOCK))):
        upstream.sendall(block)
        count -= len(block)
