"""Run the commands of the environment that holds the built wheel."""

import os
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from devtools.proxy import Proxy
from devtools.shell import isolated_environment
from phoenix_harbor_fakes.containers.server import PhoenixContainer

type Variables = Mapping[str, str]

NOT_INHERITED = ("PYTHON", "PYTEST_", "VIRTUAL_ENV", "FORCE_COLOR")
SETTINGS = {
    "PYTHONPATH": str(Path(__file__).parent.parent / "agents"),
    "PYTHONUNBUFFERED": "1",
    "COLUMNS": "300",
}


@dataclass(frozen=True, slots=True)
class Command:
    """A process whose output goes to files, so that it can be read while it runs."""

    process: subprocess.Popen[bytes]
    log: Path

    @property
    def stdout(self) -> str:
        return self.log.with_suffix(".out").read_text()

    @property
    def stderr(self) -> str:
        return self.log.with_suffix(".err").read_text()

    @property
    def output(self) -> str:
        return self.stdout + self.stderr

    def wait(self, exit_code: int = 0) -> "Command":
        seen = self.process.wait()
        assert seen == exit_code, f"{self.process.args} exited with {seen}:\n{self.output}"
        return self

    def kill(self) -> None:
        """With its children, or a `docker compose up` could outlive the clean-up."""
        if self.process.poll() is None:
            parent = psutil.Process(self.process.pid)
            for member in [parent, *parent.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    member.kill()
            self.process.wait()


class Commands:
    """Commands run in `folder`, and record to `phoenix` unless their `env` names another."""

    def __init__(self, programs: Path, folder: Path, phoenix: PhoenixContainer) -> None:
        self.programs = programs
        self.folder = folder
        self._started: list[Command] = []
        inherited = isolated_environment(*NOT_INHERITED)
        self._env = {
            **inherited,
            **SETTINGS,
            **pointing_at(phoenix),
            "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
            "STACK_RUN": phoenix.settings["STACK_RUN"],
        }

    def harbor(self, *arguments, env: Variables | None = None, exit_code: int = 0) -> Command:
        return self.start("harbor", *arguments, env=env).wait(exit_code)

    def phoenix_harbor(
        self, *arguments, env: Variables | None = None, exit_code: int = 0
    ) -> Command:
        return self.start("phoenix-harbor", *arguments, env=env).wait(exit_code)

    def start(self, program: str, *arguments, env: Variables | None = None) -> Command:
        log = self.folder / "commands" / f"{len(self._started) + 1}-{Path(program).name}"
        log.parent.mkdir(exist_ok=True)
        with log.with_suffix(".out").open("wb") as out, log.with_suffix(".err").open("wb") as err:
            process = subprocess.Popen(
                [program, *map(str, arguments)],
                cwd=self.folder,
                env=self._env | dict(env or {}),
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
            )
        self._started.append(Command(process, log))
        return self._started[-1]

    def close(self) -> None:
        for command in self._started:
            command.kill()


def pointing_at(server: PhoenixContainer | Proxy, key: str | None = None) -> dict[str, str]:
    """The variables that send a command to this server."""
    return {"PHOENIX_COLLECTOR_ENDPOINT": server.url} | ({"PHOENIX_API_KEY": key} if key else {})
