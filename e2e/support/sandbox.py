"""Tasks for Harbor's real Docker sandbox."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from phoenix_harbor_fakes.containers.janitor import RUN_LABEL

ATIF_AGENT = "atif_agent:AtifAgent"

VERIFIER = """\
#!/bin/bash
found=$(cat /answer.txt)
echo "expected {answer}, found ${{found:-nothing}}"
[ "$found" = "{answer}" ] && reward=1 || reward=0
echo $reward > /logs/verifier/reward.txt
"""


@dataclass(frozen=True, slots=True)
class SandboxTasks:
    """Writes a local dataset in `folder`. Every task asks for a word in /answer.txt.

    The agents `oracle` and `ATIF_AGENT` earn 1, and `nop` earns 0.
    """

    folder: Path
    image: str

    def single_step(self, name: str, *, offline: bool = False) -> Path:
        task = self._task(name, offline=offline)
        _write_exercise(task, name)
        return task

    def multi_step(self, name: str, steps: Sequence[str], *, offline: bool = False) -> Path:
        tables = "".join(f'\n[[steps]]\nname = "{step}"\n' for step in steps)
        task = self._task(name, tables, offline=offline)
        for step in steps:
            _write_exercise(task / "steps" / step, step)
        return task

    def _task(self, name: str, tables: str = "", *, offline: bool) -> Path:
        task = self.folder / name
        _write(task / "task.toml", f'[environment]\ndocker_image = "{self.image}"\n{tables}')
        # The label lets the janitor remove the sandbox when Harbor is killed before it can.
        labelled = {"labels": {RUN_LABEL: "${STACK_RUN}"}}
        # Harbor's `sleep` ignores SIGTERM, which would cost each trial ten seconds.
        main = {**labelled, "stop_signal": "SIGKILL"}
        if offline:
            main["network_mode"] = "none"
        overlay = {"services": {"main": main}, "networks": {"default": labelled}}
        _write(task / "environment" / "docker-compose.yaml", json.dumps(overlay))
        return task


def _write_exercise(folder: Path, answer: str) -> None:
    _write(folder / "instruction.md", f"Write this word to /answer.txt: {answer}\n")
    _write(folder / "solution" / "solve.sh", f"#!/bin/bash\necho {answer} > /answer.txt\n")
    _write(folder / "tests" / "test.sh", VERIFIER.format(answer=answer))


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def trial_results(job: Path) -> dict[tuple[str, str], dict]:
    """Harbor's own results of a job with one attempt, by agent and task."""
    results = [json.loads(path.read_text()) for path in job.glob("*/result.json")]
    return {(result["agent_info"]["name"], result["task_name"]): result for result in results}
