"""Simulated jobs, run by the installed `harbor` command."""

from dataclasses import dataclass, replace
from pathlib import Path
from uuid import uuid4

from e2e.support.commands import Command, Commands, Variables
from phoenix_harbor_fakes.simulator import Scenario, Simulator

KILLED, INTERRUPTED = -9, 130


def new_dataset_name() -> str:
    return f"dataset-{uuid4().hex[:8]}"


@dataclass(frozen=True, slots=True)
class Job:
    folder: Path
    command: Command


class Jobs:
    """Their tasks are in a local folder named `dataset_name`, so the dataset gets that name."""

    def __init__(self, commands: Commands, dataset_name: str) -> None:
        self.simulator = Simulator(commands.folder / "played")
        self._commands = commands
        self._dataset_name = dataset_name

    def prepare(self, scenario: Scenario):
        dataset = replace(scenario.dataset, name=self._dataset_name)
        return self.simulator.prepare(replace(scenario, dataset=dataset))

    def start(
        self,
        scenario: Scenario,
        *,
        plugin: str | None = "phoenix",
        harbor: str | Path = "harbor",
        env: Variables | None = None,
        **options,
    ) -> Job:
        """`options` go to the plugin."""
        prepared = self.prepare(scenario)
        line = prepared.command(
            harbor=harbor, plugins=[plugin] if plugin else [], plugin_kwargs=options
        )
        return Job(prepared.folder, self._commands.start(*line, env=env))

    def run(self, scenario: Scenario, *, exit_code: int = 0, **how) -> Job:
        job = self.start(scenario, **how)
        job.command.wait(exit_code)
        return job

    def refusal(self, scenario: Scenario, **how) -> str:
        """All that Harbor prints for a job that the plugin stops before any trial."""
        job = self.run(scenario, exit_code=1, **how)
        assert [entry for entry in job.folder.glob("*") if entry.is_dir()] == []
        assert len(job.command.output.splitlines()) <= 15, job.command.output
        assert "Traceback" not in job.command.output
        return job.command.output

    def resume(self, folder: Path, *arguments: str, env: Variables | None = None) -> Command:
        resume = ["job", "resume", "--job-path", folder, "--plugin", "phoenix"]
        return self._commands.harbor(*resume, *arguments, env=env)
