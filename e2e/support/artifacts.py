"""When a test fails, keep its job folders and the containers' logs."""

import re
import shutil
from contextlib import suppress
from pathlib import Path

import pytest
from docker.errors import APIError

from devtools.environments import ROOT
from phoenix_harbor_fakes.containers.engine import engine
from phoenix_harbor_fakes.containers.janitor import RUN_LABEL


class Artifacts:
    """A pytest plugin. Fixtures list the folders that are in use in `folders`."""

    def __init__(self, run_id: str) -> None:
        self.folders: set[Path] = set()
        self._label = f"{RUN_LABEL}={run_id}"
        self._root = ROOT / ".artifacts" / f"e2e-{run_id}"

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item):
        report = yield
        if report.failed:
            saved = self._root / re.sub(r"[^\w.-]+", "-", item.nodeid)[-200:]
            self._save(saved)
            report.sections.append(("Job folders and container logs", str(saved)))
        return report

    def pytest_terminal_summary(self, terminalreporter):
        if self._root.exists():
            terminalreporter.line(f"Job folders and container logs are saved in {self._root}")

    def _save(self, target: Path) -> None:
        logs = target / "containers"
        logs.mkdir(parents=True, exist_ok=True)
        api = engine().api
        for container in api.containers(all=True, filters={"label": self._label}):
            # Another worker's sandbox can vanish in between.
            with suppress(APIError):
                text = api.logs(container["Id"], timestamps=True)
                (logs / f"{container['Names'][0].lstrip('/')}.log").write_bytes(text)
        for folder in self.folders:
            # So can a file of a job that still runs; the others are copied all the same.
            with suppress(shutil.Error):
                shutil.copytree(folder, target / folder.name, symlinks=True, dirs_exist_ok=True)
