"""How long `compare` and `history` take: `python -m benchmarks.analysis`."""

import argparse
import json
import os
import resource
import subprocess
import time
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

from benchmarks.measuring import BIN, TYPICAL
from devtools.real_phoenix import RealPhoenix
from devtools.shell import isolated_environment
from phoenix_harbor_fakes.simulator import JobResult, Scenario, Simulator

TASK = "template-task"


def multiply(
    template: JobResult, folder: Path, tasks: int, pass_rate: float, year: int | None = None
) -> Path:
    """A job of copies of one real trial, with rewards drawn anew. Harbor would take minutes."""
    [trial] = template.trials
    random, job_id = Random(folder.name), str(uuid4())
    files = {
        path.relative_to(trial.folder): path.read_text()
        for path in trial.folder.rglob("*")
        if path.is_file() and path.stat().st_size
    }

    def copied(text: str) -> str:
        return text.replace(template.id, job_id).replace(template.folder.name, folder.name)

    folder.mkdir(parents=True)
    for name in ("config.json", "result.json"):
        (folder / name).write_text(copied((template.folder / name).read_text()))
    lock = json.loads((template.folder / "lock.json").read_text())
    entry = json.dumps(lock["trials"][0])
    names = [f"task-{number}" for number in range(tasks)]
    lock["trials"] = [json.loads(entry.replace(TASK, name)) for name in names]
    (folder / "lock.json").write_text(json.dumps(lock, indent=4))
    for name in names:
        for relative, text in files.items():
            text = copied(text).replace(TASK, name).replace(trial.id, str(uuid4()))
            if relative.name == "result.json":
                text = text.replace(
                    '"reward": 1.0', f'"reward": {float(random.random() < pass_rate)}'
                )
                if year:
                    text = text.replace(f'_at": "{trial.raw["started_at"][:4]}', f'_at": "{year}')
            path = folder / trial.name.replace(TASK, name) / relative
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
    return folder


def run(*words: str | Path) -> Any:
    command = [BIN / "phoenix-harbor", *words, "--json"]
    return json.loads(subprocess.check_output(command, env=isolated_environment()))


def timed(label: str, *words: str | Path) -> Any:
    """Prints the quickest of three runs."""
    times = []
    for _ in range(3):
        start, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
        answer = run(*words)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        times.append((time.perf_counter() - start, sum(after[:2]) - sum(before[:2])))
    seconds, cpu = min(times)
    print(
        f"{label}: {seconds:.1f} s ({cpu:.1f} s of CPU, load {os.getloadavg()[0]:.1f})", flush=True
    )
    return answer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=5000, help="in each compared job")
    parser.add_argument("--experiments", type=int, default=200)
    parser.add_argument("--tasks", type=int, default=20, help="in each of those experiments")
    options = parser.parse_args()
    with TemporaryDirectory() as temporary, Simulator(Path(temporary)) as simulator:
        root = simulator.folder
        template = simulator.play_sync(
            Scenario(name="template-job", tasks=[TASK], trajectory=TYPICAL)
        )
        pair = [multiply(template, root / f"big-{r}", options.trials, r) for r in (0.7, 0.6)]
        answer = timed(f"compare, two folders of {options.trials} trials", "compare", *pair)
        assert answer["paired_tasks"] == options.trials

        count = options.experiments
        for day in range(count):
            rate = 0.9 if day < count // 2 else 0.4
            multiply(template, root / "series" / f"day-{day}", options.tasks, rate, 1980 + day)
        size = f"{count} jobs of {options.tasks} trials"
        local = timed(f"history, folders, {size}", "history", root / "series")
        (root / "phoenix").mkdir()
        with RealPhoenix(root / "phoenix") as phoenix:
            server = ("--endpoint", phoenix.url, "--dataset", "series")
            run("ingest", root / "series", "--trace-mode", "null", *server)
            remote = timed(f"history, Phoenix 15, {size}", "history", *server)
        assert [job["broke"] for job in remote["jobs"]] == [job["broke"] for job in local["jobs"]]


if __name__ == "__main__":
    main()
