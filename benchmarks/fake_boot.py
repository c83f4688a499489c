"""How soon the fake Phoenix answers, beside the real servers, and how it keeps pace as it fills.

Run `python -m benchmarks.fake_boot` from the root of the checkout.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from statistics import median
from time import perf_counter, process_time

import httpx

from devtools.environments import phoenix_command
from devtools.real_phoenix import RealPhoenix
from phoenix_harbor_fakes.phoenix import FakePhoenix
from tests.contract.client import Phoenix, data, otlp_span

SPANS_PER_TRIAL = 20


def ready_in_process(
    http: httpx.Client, make: Callable[[], AbstractContextManager[FakePhoenix | RealPhoenix]]
) -> float:
    began = perf_counter()
    with make() as server:
        http.get(f"{server.url}/v1/datasets").raise_for_status()
        return perf_counter() - began


def ready_as_command(http: httpx.Client) -> float:
    began = perf_counter()
    command = [sys.executable, "-m", "phoenix_harbor_fakes.phoenix", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            http.get(f"{server.stdout.readline().split()[-1]}/v1/datasets").raise_for_status()
            return perf_counter() - began
        finally:
            server.terminate()


def ready_real(http: httpx.Client, version: str) -> float:
    phoenix_command(version)  # installing it is no part of a boot
    with tempfile.TemporaryDirectory() as folder:
        return ready_in_process(http, lambda: RealPhoenix(Path(folder), version))


def report(label: str, measure: Callable[[], float], repeats: int) -> None:
    times = [measure() * 1000 for _ in range(repeats)]
    print(
        f"{label:<24} median {median(times):8.1f} ms   first {times[0]:8.1f}"
        f"   slowest {max(times):8.1f}   n={repeats}"
    )


def report_pace(thousands: int) -> None:
    """A trial is a run, a score, a trace, and one query that confirms the trace."""
    with FakePhoenix() as fake, Phoenix(fake.url) as phoenix:
        setup = phoenix.set_up()
        for thousand in range(thousands):
            began = process_time()
            for number in range(thousand * 1000 + 1, thousand * 1000 + 1001):
                trace_id = f"{number:032x}"
                run = phoenix.run(setup.experiment, setup.a, repetition_number=number)
                phoenix.evaluate(data(run)["id"])
                phoenix.export("pace", [otlp_span(trace_id) for _ in range(SPANS_PER_TRIAL)])
                assert phoenix.span_count(trace_id) == SPANS_PER_TRIAL
            spent = process_time() - began
            print(f"thousand {thousand + 1}: {spent:.1f} ms of CPU per trial, client included")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--real-boots", type=int, default=3, help="boots of each real server")
    real_boots = parser.parse_args().real_boots
    with httpx.Client(trust_env=False, timeout=60) as http:
        report("fake, once imported", partial(ready_in_process, http, FakePhoenix), 50)
        report("fake, as a command", partial(ready_as_command, http), 5)
        for version in ("15", "newest") if real_boots else ():
            report(f"real Phoenix {version}", partial(ready_real, http, version), real_boots)
    report_pace(thousands=5)


if __name__ == "__main__":
    main()
