"""What recording costs for shards and many datasets, and what a second Phoenix process gains."""

import argparse
import json
import shutil
import subprocess
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import psutil

from benchmarks.measuring import (
    COMMAND,
    TYPICAL,
    Rows,
    children_cpu_seconds,
    timed,
)
from benchmarks.servers import OnPostgres, Server, new_server
from devtools import images
from devtools.shell import isolated_environment
from devtools.stack import server_images
from phoenix_harbor_fakes.containers.janitor import janitor
from phoenix_harbor_fakes.containers.ports import reserved_port
from phoenix_harbor_fakes.containers.server import launch
from phoenix_harbor_fakes.simulator import (
    Agent,
    Crash,
    Dataset,
    PreparedJob,
    Scenario,
    Simulator,
    Trial,
)

SHARDS, DATASETS, TASKS = 16, 10, 96
WRITERS, TRIALS_PER_WRITER = 2, 40


@dataclass(frozen=True, slots=True)
class Cost:
    """What recording adds to a job, in seconds."""

    clock: float
    client_cpu: float
    server_cpu: float

    @property
    def cpu(self) -> float:
        return self.client_cpu + self.server_cpu


def job_shapes(simulator: Simulator, arguments: argparse.Namespace) -> Rows:
    tasks, trials = _tasks(TASKS), TASKS * arguments.attempts
    plain = Scenario(
        tasks=tasks,
        repetitions=arguments.attempts,
        # With no model, Harbor does not import LiteLLM, whose seconds would drown the difference.
        agents=[Agent(model=None)],
        trajectory=replace(TYPICAL, model="simulated/model-1"),
        # Once an experiment has a failed run, a shard looks at each place before it writes.
        trials=[Trial(task, [Crash("RuntimeError")], repetition=1) for task in tasks[::5]],
    )
    parts = (Scenario(tasks=tasks[n::DATASETS], dataset=Dataset(f"d{n}")) for n in range(DATASETS))
    folders = (min(simulator.prepare(part).task_folders.values()).parent for part in parts)
    datasets = {"datasets": [{"path": str(folder)} for folder in folders]}
    shapes = {
        "one job": (plain, 0),
        f"{SHARDS} shards at once": (replace(plain, dataset=Dataset("sharded")), SHARDS),
        f"{DATASETS} datasets": (replace(plain, config=datasets), 0),
    }
    base = None
    for name, (scenario, shards) in shapes.items():
        with new_server("postgres") as server:
            cost = _cost(simulator, server, simulator.prepare(scenario), shards)
            if (runs := server.count("experiment_runs")) != trials:
                raise SystemExit(f"{name}: Phoenix has {runs} runs.")
        base = base or cost
        yield [
            f"Recording {name}",
            f"{trials} typical trials",
            f"CPU {cost.cpu:.0f} s, {cost.cpu / base.cpu:.2f}x (Phoenix {cost.server_cpu:.1f} s, "
            f"ours {cost.client_cpu:.1f} s); "
            f"clock +{cost.clock:.0f} s, {cost.clock / base.clock:.2f}x",
        ]


def _cost(simulator: Simulator, server: Server, job: PreparedJob, shards: int) -> Cost:
    """The `shard` command counts as part of the recording."""
    env = {"PHOENIX_COLLECTOR_ENDPOINT": server.url}
    served, began, spent = server.cpu_seconds(), time.monotonic(), children_cpu_seconds()
    jobs = _split(simulator, job, shards, env) if shards else [job]
    _at_once([one.command(plugins=["phoenix"]) for one in jobs], env)
    served = server.cpu_seconds() - served
    clock, cpu = time.monotonic() - began, children_cpu_seconds() - spent
    for one in jobs:
        shutil.rmtree(one.folder)
    spent = children_cpu_seconds()
    bare_clock = _at_once([one.command() for one in jobs], env)
    return Cost(clock - bare_clock, cpu - (children_cpu_seconds() - spent), served)


def _split(
    simulator: Simulator, job: PreparedJob, count: int, env: dict[str, str]
) -> list[PreparedJob]:
    words: list[str | Path] = [
        COMMAND,
        "shard",
        job.config_path,
        f"-n{count}",
        "-o",
        simulator.folder / "shards",
        "--json",
    ]
    answer = json.loads(subprocess.check_output(words, env=isolated_environment() | env))
    return [simulator.prepare_shard(job, shard["config"]) for shard in answer["shards"]]


def second_process(simulator: Simulator, _: argparse.Namespace) -> Rows:
    """The same stack throughout: the first process alone, then both through the balancer."""
    scenario = Scenario(tasks=_tasks(TRIALS_PER_WRITER), trajectory=TYPICAL, vary_by_job=True)
    chosen = server_images() | {"STACK_BALANCER_IMAGE": images.balancer()}
    with reserved_port() as direct, reserved_port() as balanced, janitor() as run:
        stack = launch(run, direct, balancer_port=balanced, images=chosen)
        database = OnPostgres(stack)
        pids = (stack.container(name).attrs["State"]["Pid"] for name in ("phoenix", "replica"))
        processes = [psutil.Process(pid) for pid in pids]

        def meters() -> list[float]:
            cpu = (sum(process.cpu_times()[:2]) for process in processes)
            return [database.count("spans"), database.database_cpu_seconds(), *cpu]

        for name, port in [("one process", direct), ("two processes", balanced)] * 2:
            jobs = [simulator.play_sync(scenario).folder for _ in range(WRITERS)]
            ingest = [str(COMMAND), "ingest", "--endpoint", f"http://127.0.0.1:{port}"]
            before = meters()
            seconds = _at_once([[*ingest, job, "--dataset", job.name] for job in jobs], {})
            spans, postgres, first, second = (b - a for a, b in zip(before, meters(), strict=True))
            yield [
                f"{WRITERS} `ingest`s at once, Phoenix as {name}",
                f"{spans:,.0f} spans",
                f"{seconds:.0f} s, {spans / seconds:.0f} spans/s; CPU: Phoenix {first:.0f} s and "
                f"{second:.0f} s, PostgreSQL {postgres:.0f} s",
            ]


def _tasks(count: int) -> list[str]:
    return [f"task-{number}" for number in range(count)]


def _at_once(commands: Sequence[Sequence[str | Path]], env: dict[str, str]) -> float:
    began = time.monotonic()
    with ThreadPoolExecutor(len(commands)) as pool:
        list(pool.map(lambda command: timed(command, env), commands))
    return time.monotonic() - began
