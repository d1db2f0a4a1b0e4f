"""Where the tables are: in a directory, or in the MinIO that `cargo xtask soak --minio` starts."""

import collections
import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol
from urllib.parse import urlsplit

from pyarrow import fs

from faulty_proxy import FaultyProxy

BUCKET = "lakeql"


class Store(Protocol):
    def variables(self) -> dict[str, str]:
        """What the command needs in its environment."""

    def delta_options(self) -> dict[str, str]:
        """What delta-rs needs to reach the store."""

    def location(self, table: str) -> str: ...

    def files(self, table: str) -> list[str]:
        """The paths of all of a table's files, from its root."""

    def read(self, path: str) -> bytes: ...

    def age_staging(self, table: str) -> None:
        """Makes `recover` take running loads for abandoned, where times can be set."""

    def failing(self) -> contextlib.AbstractContextManager[None]:
        """A time in which the store may fail. Once it is over, no request is under way."""


class Disk:
    def __init__(self, root: Path) -> None:
        self.root = root

    def variables(self) -> dict[str, str]:
        return {}

    def delta_options(self) -> dict[str, str]:
        return {}

    def location(self, table: str) -> str:
        return str(self.root / table)

    def files(self, table: str) -> list[str]:
        root = self.root / table
        return [str(Path(folder, name).relative_to(root)) for folder, _, names in os.walk(root) for name in names]

    def read(self, path: str) -> bytes:
        return (self.root / path).read_bytes()

    def age_staging(self, table: str) -> None:
        is_delta = (self.root / table / "_delta_log").exists()
        for path in self.files(table):
            # A Delta load stages its files under their final names. Those of delta-rs start with `part`.
            if "/staging/" in path or (is_delta and path.startswith("d=") and "/part" not in path):
                with contextlib.suppress(FileNotFoundError):
                    os.utime(self.root / table / path, (0, 0))

    def failing(self) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()


class Minio:
    """The command reaches it through the proxy, and the checks go around that."""

    def __init__(self, seed: int, counts: collections.Counter[str]) -> None:
        server = urlsplit(os.environ.get("LAKEQL_E2E_S3_ENDPOINT", ""))
        if server.port is None:
            raise SystemExit("run this through `cargo xtask soak --minio`")
        self.endpoint = f"http://127.0.0.1:{server.port}"
        self.client = fs.S3FileSystem(
            endpoint_override=self.endpoint,
            access_key=os.environ["AWS_ACCESS_KEY_ID"],
            secret_key=os.environ["AWS_SECRET_ACCESS_KEY"],
            region=os.environ["AWS_REGION"],
        )
        self.proxy = FaultyProxy(server.port, seed, counts)

    def close(self) -> None:
        self.proxy.close()

    def variables(self) -> dict[str, str]:
        return {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.proxy.server_port}"}

    def delta_options(self) -> dict[str, str]:
        keys = {name.lower(): os.environ[name] for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_REGION")}
        return keys | {"aws_endpoint_url": self.endpoint, "aws_allow_http": "true"}

    def location(self, table: str) -> str:
        return f"s3://{BUCKET}/{table}"

    def files(self, table: str) -> list[str]:
        found = self.client.get_file_info(fs.FileSelector(f"{BUCKET}/{table}", recursive=True))
        return [file.path.removeprefix(f"{BUCKET}/{table}/") for file in found if file.is_file]

    def read(self, path: str) -> bytes:
        with self.client.open_input_file(f"{BUCKET}/{path}") as file:
            return bytes(file.read())

    def age_staging(self, table: str) -> None:
        """An object's time is the server's to set."""

    @contextlib.contextmanager
    def failing(self) -> Iterator[None]:
        self.proxy.is_failing = True
        yield
        self.proxy.is_failing = False
        self.proxy.drain()
