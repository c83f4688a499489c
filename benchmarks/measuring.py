"""Times a command, and prints the figures."""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import psutil

from devtools.environments import ROOT
from devtools.shell import isolated_environment
from phoenix_harbor_fakes.simulator import Scenario, Trajectory

BIN = Path(sys.executable).parent
COMMAND = BIN / "phoenix-harbor"
MB = 1e6
TYPICAL = Trajectory(turns=12, tool_result_bytes=3000)

type Rows = Iterator[list[str]]


@dataclass(frozen=True, slots=True)
class Timing:
    began: float
    seconds: float
    cpu_seconds: float
    peak_bytes: int


def typical_scenario(trials: int) -> Scenario:
    """Instant trials of 100 tasks, for `ingest`."""
    tasks = [f"task-{number}" for number in range(100)]
    return Scenario(tasks=tasks, repetitions=trials // 100, trajectory=TYPICAL, concurrency=16)


def timed(command: Sequence[str | Path], env: Mapping[str, str] | None = None) -> Timing:
    with tempfile.TemporaryFile("w+") as output:
        began, cpu, peak = time.monotonic(), children_cpu_seconds(), 0
        process = subprocess.Popen(
            command,
            env=isolated_environment() | {"PYTHONPATH": str(ROOT / "fakes")} | dict(env or {}),
            stdout=output,
            stderr=output,
        )
        while process.poll() is None:
            peak = max(peak, _peak_bytes(process.pid))
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.02)
        seconds = time.monotonic() - began
        if process.returncode:
            output.seek(0)
            raise SystemExit(f"{command} failed:\n{output.read()[-3000:]}")
    return Timing(began, seconds, children_cpu_seconds() - cpu, peak)


def children_cpu_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def _peak_bytes(pid: int) -> int:
    """With its workers'. Not getrusage, which would count our own memory from before the exec."""
    with suppress(OSError, psutil.Error):
        children = map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())
        # Until its exec, a program that is just being started shows its parent's memory.
        workers = [child for child in children if sum(psutil.Process(child).cpu_times()[:2]) > 0.05]
        if found := re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text()):
            return int(found[1]) * 1024 + sum(map(_peak_bytes, workers))
    return 0


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    for row in chain([headings, ["---"] * len(headings)], rows):
        print(f"| {' | '.join(row)} |", flush=True)
    print()
