"""A new real Phoenix 15, and what recording cost it."""

import sqlite3
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import psutil

from devtools.real_phoenix import RealPhoenix
from devtools.stack import server_images
from phoenix_harbor_fakes.containers.janitor import janitor
from phoenix_harbor_fakes.containers.ports import reserved_port
from phoenix_harbor_fakes.containers.server import PhoenixContainer, launch

DATABASES = ("sqlite", "postgres")
_IDLE_PERCENT = 20


class Server(ABC):
    """Reads the database directly, which costs Phoenix nothing."""

    def __init__(self, url: str, pid: int) -> None:
        self.url = url
        self._process = psutil.Process(pid)

    def cpu_seconds(self) -> float:
        """Of the Phoenix process."""
        return float(sum(self._process.cpu_times()[:2]))

    @abstractmethod
    def stored_bytes(self) -> int: ...

    @abstractmethod
    def sql(self, statement: str) -> str:
        """The one value that it returns."""

    def count(self, table: str) -> int:
        return int(self.sql(f"SELECT count(*) FROM {table}"))

    def when_last_span_is_stored(self) -> float | None:
        """Waits until the server is idle. None if no span arrived meanwhile."""
        count, changed_at, quiet = self.count("spans"), None, 0
        while quiet < 5:
            quiet = 0 if self._process.cpu_percent(0.1) > _IDLE_PERCENT else quiet + 1
            if (now := self.count("spans")) != count:
                count, changed_at, quiet = now, time.monotonic(), 0
        return changed_at


class OnSqlite(Server):
    def __init__(self, phoenix: RealPhoenix) -> None:
        super().__init__(phoenix.url, phoenix.process.pid)
        self._database = phoenix.log.with_name("phoenix.db")

    def stored_bytes(self) -> int:
        return int(self.sql("PRAGMA page_count")) * int(self.sql("PRAGMA page_size"))

    def sql(self, statement: str) -> str:
        with closing(sqlite3.connect(self._database, timeout=60)) as database:
            return str(database.execute(statement).fetchone()[0])


class OnPostgres(Server):
    def __init__(self, phoenix: PhoenixContainer) -> None:
        super().__init__(phoenix.url, phoenix.container().attrs["State"]["Pid"])
        self._postgres = phoenix.container("postgres")

    def database_cpu_seconds(self) -> float:
        stats = self._postgres.stats(stream=False, one_shot=True)
        assert isinstance(stats, dict)
        return float(stats["cpu_stats"]["cpu_usage"]["total_usage"] / 1e9)

    def stored_bytes(self) -> int:
        return int(self.sql("SELECT pg_database_size(current_database())"))

    def sql(self, statement: str) -> str:
        command = ["psql", "--username=postgres", "--quiet", "-At", "--command", statement]
        failed, output = self._postgres.exec_run(command)
        assert isinstance(output, bytes)
        if failed:
            raise SystemExit(output.decode())
        return output.decode().strip()


@contextmanager
def new_server(database: str = "sqlite") -> Iterator[Server]:
    with ExitStack() as stack:
        server: Server
        if database == "sqlite":
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            server = OnSqlite(stack.enter_context(RealPhoenix(folder)))
        else:
            port, run = stack.enter_context(reserved_port()), stack.enter_context(janitor())
            server = OnPostgres(launch(run, port, images=server_images()))
        # Phoenix goes on working for a while after it first answers.
        server.when_last_span_is_stored()
        yield server
