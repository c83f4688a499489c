"""Times a command, and reads what it cost a real Phoenix."""

import os
import re
import sqlite3
import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from devtools.environments import ROOT
from devtools.real_phoenix import RealPhoenix

MB = 1e6


@dataclass(frozen=True, slots=True)
class Timing:
    began: float
    seconds: float
    peak_bytes: int


def timed(command: Sequence[str | Path], env: Mapping[str, str] | None = None) -> Timing:
    ours = ("PHOENIX_", "HARBOR_PHOENIX_", "OTEL_")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    quiet = {"HARBOR_TELEMETRY": "0", "PHOENIX_DISCOVER_CONFIG": "false"}
    with tempfile.TemporaryFile("w+") as output:
        began, peak = time.monotonic(), 0
        process = subprocess.Popen(
            command,
            env=inherited | quiet | {"PYTHONPATH": str(ROOT / "fakes")} | dict(env or {}),
            stdout=output,
            stderr=output,
        )
        while process.poll() is None:
            # Not getrusage, which would count this process's memory from before the exec.
            status = Path(f"/proc/{process.pid}/status").read_text()
            if found := re.search(r"VmHWM:\s+(\d+)", status):
                peak = int(found[1]) * 1024
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.02)
        seconds = time.monotonic() - began
        if process.returncode:
            output.seek(0)
            raise SystemExit(f"{command} failed:\n{output.read()[-3000:]}")
    return Timing(began, seconds, peak)


class Server:
    """Reads the database's file directly, which costs the server nothing."""

    def __init__(self, phoenix: RealPhoenix) -> None:
        self.url = phoenix.url
        self._database = phoenix.log.with_name("phoenix.db")
        self._process = psutil.Process(phoenix.process.pid)

    def cpu_seconds(self) -> float:
        return float(sum(self._process.cpu_times()[:2]))

    def count(self, table: str) -> int:
        return self._number(f"SELECT count(*) FROM {table}")

    def stored_bytes(self) -> int:
        return self._number("PRAGMA page_count") * self._number("PRAGMA page_size")

    def when_last_span_is_stored(self) -> float | None:
        """Waits until the server is idle. None if no span arrived meanwhile."""
        count, changed_at, quiet = self.count("spans"), None, 0
        while quiet < 5:
            quiet = 0 if self._process.cpu_percent(0.1) > 20 else quiet + 1
            if (now := self.count("spans")) != count:
                count, changed_at, quiet = now, time.monotonic(), 0
        return changed_at

    def _number(self, query: str) -> int:
        with closing(sqlite3.connect(self._database, timeout=60)) as database:
            return int(database.execute(query).fetchone()[0])


@contextmanager
def new_server() -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as folder, RealPhoenix(Path(folder)) as phoenix:
        server = Server(phoenix)
        # Phoenix goes on working for a while after it first answers.
        server.when_last_span_is_stored()
        yield server


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    for row in (headings, ["---"] * len(headings), *rows):
        print(f"| {' | '.join(row)} |", flush=True)
    print()
