"""`make bench-scale`: each part alone, at a size and at ten times that size."""

import argparse
import asyncio
import json
import shutil
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path
from statistics import median

from benchmarks.analysis import compare, history
from benchmarks.measuring import (
    BIN,
    COMMAND,
    MB,
    TYPICAL,
    Rows,
    print_table,
    timed,
    typical_scenario,
)
from benchmarks.postgres import postgres
from benchmarks.servers import new_server
from benchmarks.shards import job_shapes, second_process
from devtools.environments import ROOT
from phoenix_harbor.mapping.spans.trial_spans import TrialSpans
from phoenix_harbor.model.records import Task
from phoenix_harbor.phoenix.otlp import batches
from phoenix_harbor.recorder.workers import OffLoop
from phoenix_harbor.secrets.masker import Masker
from phoenix_harbor.source.trial_result import read_trial
from phoenix_harbor.trajectories.logs import read_logs
from phoenix_harbor_fakes.simulator import Scenario, Simulator, Trajectory, generate_logs


def start_up(simulator: Simulator, _: argparse.Namespace) -> Rows:
    code = (
        "import time, harbor.cli.main, harbor.job; began = time.perf_counter(); "
        "import phoenix_harbor.plugin; print(time.perf_counter() - began)"
    )
    seconds = median(float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(5))
    yield ["Importing the plugin, after Harbor", "", f"{seconds * 1000:.0f} ms"]
    seconds = median(timed([COMMAND, "--help"]).seconds for _ in range(5))
    yield ["`phoenix-harbor --help`", "", f"{seconds:.2f} s"]


def conversion(simulator: Simulator, arguments: argparse.Namespace) -> Rows:
    folder = simulator.play_sync(Scenario(tasks=["a"])).trials[0].folder
    path = folder / "agent" / "trajectory.json"
    shapes = {
        f"{turns:,} steps, {size:,}-byte results": Trajectory(turns=turns, tool_result_bytes=size)
        for turns, size in ((1000, 3000), (10_000, 3000), (10_000, 300), (100, 300_000))
    }
    for name, shape in shapes.items():
        path.write_bytes(generate_logs(shape, seed=7).files["trajectory.json"])
        yield ["Conversion", name, _conversion_figures(folder, [path.read_bytes()])]
    if files := [file.read_bytes() for file in arguments.trajectories]:
        yield ["Conversion", f"{len(files)} given files", _conversion_figures(folder, files * 20)]


def _conversion_figures(folder: Path, files: list[bytes]) -> str:
    mask = Masker(f"secret-{uuid.uuid4()}" for _ in range(5))

    def convert(*, encode: bool) -> float:
        seconds = 0.0
        for content in files:
            (folder / "agent" / "trajectory.json").write_bytes(content)
            began = time.process_time()
            trial, task, trace = read_trial(folder), Task(id="a", name="a"), "ab" * 16
            spans = TrialSpans(trial, task, read_logs(trial), trace, full_inputs=False)
            for _ in batches("project", trace, spans, mask) if encode else spans:
                pass
            seconds += time.process_time() - began
        return sum(map(len, files)) / MB / seconds

    async def longest_stall() -> float:
        work = asyncio.ensure_future(OffLoop()(lambda: convert(encode=True)))
        longest = 0.0
        while not work.done():
            before = time.perf_counter()
            await asyncio.sleep(0.001)
            longest = max(longest, time.perf_counter() - before)
        return longest

    plain, encoded = (median(convert(encode=e) for _ in range(5)) for e in (False, True))
    return (
        f"{plain:.0f} MB/s; {encoded:.0f} MB/s with masking, protobuf and "
        f"gzip; longest stall {asyncio.run(longest_stall()) * 1000:.0f} ms"
    )


def job_start(simulator: Simulator, _: argparse.Namespace) -> Rows:
    for tasks in (500, 5000):
        job = simulator.prepare(Scenario(tasks=[f"task-{number}" for number in range(tasks)]))
        command = [str(BIN / "harbor"), "run", "-c", str(job.config_path), "--yes"]
        command += ["--plugin", "benchmarks.start_timer:ExitAtFirstTrial"]
        seconds = []
        with new_server() as server:
            env = {"PHOENIX_COLLECTOR_ENDPOINT": server.url, "PYTHONPATH": str(ROOT)}
            ours: list[str] = ["--plugin", "phoenix"]
            for flags in (ours, *([], ours) * 3):
                seconds.append(timed([*command, *flags], env).seconds)
                shutil.rmtree(job.folder)
        first, bare, unchanged = seconds[0], median(seconds[1::2]), median(seconds[2::2])
        figures = (
            f"+{unchanged - bare:.1f} s on {bare:.0f} s; +{first - bare:.1f} s for a new dataset"
        )
        yield ["Time to the first trial", f"{tasks:,} unchanged tasks", figures]


def ingest(simulator: Simulator, _: argparse.Namespace) -> Rows:
    for trials in (100, 1000):
        scenario = typical_scenario(trials)
        command = [str(COMMAND), "ingest", str(simulator.play_sync(scenario).folder)]
        size = f"{trials:,} typical trials"
        with new_server() as server:
            before = server.cpu_seconds()
            run = timed([*command, "--endpoint", server.url])
            floor = server.cpu_seconds() - before
            again = timed([*command, "--endpoint", server.url])
            yield [
                "`ingest`",
                size,
                f"{run.seconds:.0f} s, {run.seconds / floor:.2f}x the server's CPU time; "
                f"{run.peak_bytes / MB:.0f} MB; {server.count('spans'):,} spans; "
                f"again: {again.seconds:.1f} s",
            ]


def many_jobs(simulator: Simulator, _: argparse.Namespace) -> Rows:
    job = simulator.play_sync(Scenario(tasks=["a", "b"], trajectory=TYPICAL))
    result = json.loads((job.folder / "result.json").read_text())
    for jobs in (10, 100):
        folder = simulator.folder / f"{jobs}-jobs"
        for number in range(jobs):
            copy = shutil.copytree(job.folder, folder / str(number))
            (copy / "result.json").write_text(json.dumps(result | {"id": str(uuid.uuid4())}))
        with new_server() as server:
            run = timed([COMMAND, "ingest", folder, "--endpoint", server.url])
        figures = f"{run.seconds:.0f} s; {run.peak_bytes / MB:.0f} MB"
        yield ["`ingest`", f"{jobs} jobs of 2 trials", figures]


def main() -> None:
    functions = (start_up, conversion, job_start, ingest, many_jobs, compare, history, postgres)
    parts = {part.__name__: part for part in (*functions, job_shapes, second_process)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(parts)}")
    parser.add_argument(
        "--trajectories", nargs="+", type=Path, default=[], help="also convert these"
    )
    parser.add_argument("--attempts", type=int, default=5, help="at each task of job_shapes")
    arguments = parser.parse_args()

    def rows() -> Rows:
        for name in arguments.parts or parts:
            with tempfile.TemporaryDirectory() as folder, Simulator(Path(folder)) as simulator:
                yield from parts[name](simulator, arguments)

    print_table(["What", "Size", "Measured"], rows())


if __name__ == "__main__":
    main()
