"""`make bench`: the same job with no plugin, with the official one and with ours."""

import argparse
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from statistics import median

from benchmarks.measuring import MB, Server, new_server, print_table, timed
from benchmarks.wire import Wire
from devtools.environments import HARBOR, ROOT, environment
from phoenix_harbor_fakes.phoenix import FakePhoenix
from phoenix_harbor_fakes.simulator import (
    Finish,
    Scenario,
    Simulator,
    Trajectory,
    Trial,
    read_trials,
)

LATENCY = 0.03
OFFICIAL = "arize-phoenix-client==3.5.0"


@dataclass(frozen=True, slots=True)
class Job:
    scenario: Scenario
    options: tuple[str, ...]
    traced_calls: int  # in each trial


def job(trials: int, seconds: float, trajectory: Trajectory, *options: str) -> Job:
    scenario = Scenario(
        tasks=[f"task-{number}" for number in range(trials)],
        trials=[Trial("*", [Finish(pass_probability=0.6, duration=seconds)])],
        trajectory=trajectory,
        concurrency=16,
    )
    return Job(scenario, options, 0 if "trace_mode=null" in options else trajectory.turns)


JOBS = {
    "typical": job(96, 4, Trajectory(turns=12, tool_result_bytes=3000)),
    "scores-only": job(300, 0, Trajectory(), "trace_mode=null"),
    "long": job(2, 0, Trajectory(turns=300, tool_result_bytes=2000)),
}


@dataclass(frozen=True, slots=True, kw_only=True)
class Cost:
    trial_seconds: float  # from the first trial's start to the last one's end
    seconds: float
    replay_seconds: float
    peak_bytes: float
    sent_bytes: float = 0
    stored_bytes: float = 0
    server_seconds: float = 0
    spans: int = 0


def play(job: Job, harbor: Path, plugin: str | None, server: Server | None = None) -> Cost:
    flags = ["--plugin", plugin, *(f"--plugin-kwarg={o}" for o in job.options)] if plugin else []
    with (
        tempfile.TemporaryDirectory() as folder,
        Simulator(Path(folder)) as simulator,
        Wire(server.url if server else "", LATENCY) as wire,
    ):
        prepared = simulator.prepare(job.scenario)
        env = {"PHOENIX_COLLECTOR_ENDPOINT": wire.url}
        before = (server.cpu_seconds(), server.stored_bytes()) if server else (0, 0)
        run = timed([harbor, "run", "-c", prepared.config_path, "--yes", *flags], env)
        trials = [trial.raw for trial in read_trials(prepared.folder)]
        start = datetime.fromisoformat(min(trial["started_at"] for trial in trials))
        end = datetime.fromisoformat(max(trial["finished_at"] for trial in trials))
        cost = Cost(
            trial_seconds=(end - start).total_seconds(),
            seconds=run.seconds,
            replay_seconds=0,
            peak_bytes=run.peak_bytes,
        )
        if server:
            stored_at = server.when_last_span_is_stored()
            stored = server.count("experiment_runs"), server.count("spans WHERE span_kind = 'LLM'")
            if stored != (len(trials), len(trials) * job.traced_calls):
                raise SystemExit(f"With {plugin}, Phoenix has only {stored} runs and model calls.")
            cost = replace(
                cost,
                seconds=max(run.seconds, stored_at - run.began if stored_at else 0),
                sent_bytes=wire.sent_bytes,
                stored_bytes=server.stored_bytes() - before[1],
                server_seconds=server.cpu_seconds() - before[0],
                spans=server.count("spans"),
            )
        replay = timed([harbor, "job", "resume", "-p", prepared.folder, *flags], env)
    return replace(cost, replay_seconds=replay.seconds)


def _compile_bytecode(harbor: Path, plugin: str) -> None:
    with tempfile.TemporaryDirectory() as folder, FakePhoenix() as fake:
        config = Simulator(Path(folder)).prepare(Scenario(tasks=["a"])).config_path
        command = [str(harbor), "run", "-c", str(config), "--yes", "--plugin", plugin]
        timed(command, {"PHOENIX_COLLECTOR_ENDPOINT": fake.url})


def rows(name: str, rounds: list[tuple[Cost, Cost, Cost]]) -> Iterator[list[str]]:
    figures: dict[str, tuple[Callable[[Cost], float], str, float]] = {
        "delay to the trials": (lambda cost: cost.trial_seconds, "s", 1),
        "added time until all is stored": (lambda cost: cost.seconds, "s", 1),
        "the server's CPU time": (lambda cost: cost.server_seconds, "s", 1),
        "added time of a replay": (lambda cost: cost.replay_seconds, "s", 1),
        "bytes sent": (lambda cost: cost.sent_bytes, "MB", MB),
        "bytes stored": (lambda cost: cost.stored_bytes, "MB", MB),
        "added peak memory": (lambda cost: cost.peak_bytes, "MB", MB),
        "spans stored": (lambda cost: cost.spans, "", 1),
    }
    for figure, (read, unit, scale) in figures.items():
        bare, official, ours = (median(read(r[i]) for r in rounds) / scale for i in range(3))
        official, ours = official - bare, ours - bare
        ratio = f"{official / ours:.1f}x" if ours > 0 else "-"
        digits = 2 if unit else 0
        yield [name, figure, *(f"{v:.{digits}f} {unit}" for v in (bare, official, ours)), ratio]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"of {', '.join(JOBS)}")
    parser.add_argument("--rounds", type=int, default=1, help="reports the median")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    pins = f"--constraints={ROOT / 'constraints.txt'}"
    theirs = environment("official", OFFICIAL, HARBOR["newest"], "faker", pins) / "harbor"
    ours = Path(sys.executable).with_name("harbor")
    contenders = ((theirs, "arize-phoenix"), (ours, "phoenix"))
    for harbor, plugin in contenders:
        _compile_bytecode(harbor, plugin)
    table: list[list[str]] = []
    for name in arguments.jobs or JOBS:
        rounds = []
        for number in range(arguments.rounds):
            scenario = replace(JOBS[name].scenario, seed=arguments.seed + number)
            chosen = replace(JOBS[name], scenario=scenario)
            costs = [play(chosen, ours, None)]
            for harbor, plugin in contenders:
                with new_server() as server:
                    costs.append(play(chosen, harbor, plugin, server))
            rounds.append((costs[0], costs[1], costs[2]))
        table += rows(name, rounds)
    print_table(["Job", "Figure", "No plugin", "Official", "Ours", "Ratio"], table)


if __name__ == "__main__":
    main()
