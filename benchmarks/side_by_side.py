"""`make bench`: the same job with no plugin, with the official one and with ours."""

import argparse
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from statistics import median

from benchmarks.measuring import BIN, MB, TYPICAL, Rows, print_table, timed
from benchmarks.servers import DATABASES, Server, new_server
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


VARIED = Trajectory(turns=30, tool_result_bytes=600, parallel_calls=3, user_turns=3, images=2)
# By how many times the usual size.
JOBS: dict[str, Callable[[int], Job]] = {
    "typical": lambda times: job(96 * times, 4, TYPICAL),
    "scores-only": lambda times: job(300 * times, 0, Trajectory(), "trace_mode=null"),
    "long": lambda times: job(2, 0, Trajectory(turns=300 * times, tool_result_bytes=2000)),
    "varied": lambda times: job(32 * times, 10, VARIED),
}


@dataclass(frozen=True, slots=True)
class Contender:
    title: str
    plugin: str
    harbor: Path


def official() -> Contender:
    return Contender("Official", "arize-phoenix", _harbor_with("official", OFFICIAL))


def release(revision: str) -> Contender:
    """Our plugin as it was at a git revision."""
    words = ["git", "rev-parse", "--verify", f"{revision}^{{commit}}"]
    commit = subprocess.check_output(words, cwd=ROOT, text=True).strip()
    return Contender(revision, "phoenix", _harbor_with("release", f"git+{ROOT.as_uri()}@{commit}"))


def _harbor_with(name: str, plugin: str) -> Path:
    pins = f"--constraints={ROOT / 'constraints.txt'}"
    return environment(name, plugin, HARBOR["newest"], "faker", pins) / "harbor"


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


def rows(name: str, rounds: list[list[Cost]], *, with_ratios: bool) -> Rows:
    """Each round holds the cost with no plugin, then with each. The official one is first."""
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
        bare, *totals = (median(map(read, costs)) / scale for costs in zip(*rounds, strict=True))
        added = [total - bare for total in totals]
        cells = [f"{value:.{2 if unit else 0}f} {unit}" for value in (bare, *added)]
        if with_ratios:
            cells += [f"{added[0] / ours:.1f}x" if ours > 0 else "-" for ours in added[1:]]
        yield [name, figure, *cells]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"of {', '.join(JOBS)}")
    parser.add_argument("--rounds", type=int, default=1, help="reports the median")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--times", type=int, default=1, help="multiplies each job's size")
    parser.add_argument("--database", choices=DATABASES, default="sqlite")
    parser.add_argument("--ours-only", action="store_true", help="leaves the official plugin out")
    parser.add_argument("--release", metavar="REVISION", help="adds our plugin at a git revision")
    arguments = parser.parse_args()
    ours = [release(arguments.release)] if arguments.release else []
    ours.append(Contender("Ours", "phoenix", BIN / "harbor"))
    contenders = ours if arguments.ours_only else [official(), *ours]
    for one in contenders:
        _compile_bytecode(one.harbor, one.plugin)

    def one_round(chosen: Job, seed: int) -> list[Cost]:
        chosen = replace(chosen, scenario=replace(chosen.scenario, seed=seed))
        costs = [play(chosen, BIN / "harbor", None)]
        for one in contenders:
            with new_server(arguments.database) as server:
                costs.append(play(chosen, one.harbor, one.plugin, server))
        return costs

    def table() -> Rows:
        seeds = range(arguments.seed, arguments.seed + arguments.rounds)
        for name in arguments.jobs or JOBS:
            rounds = [one_round(JOBS[name](arguments.times), seed) for seed in seeds]
            yield from rows(name, rounds, with_ratios=not arguments.ours_only)

    columns = [one.title for one in contenders]
    columns += [] if arguments.ours_only else [f"Ratio: {one.title}" for one in ours]
    print_table(["Job", "Figure", "No plugin", *columns], table())


if __name__ == "__main__":
    main()
