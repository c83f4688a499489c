import json
import os

import pytest
from typer.testing import CliRunner

from devtools.environments import ROOT
from devtools.real_phoenix import RealPhoenix
from devtools.shell import isolated_environment
from phoenix_harbor.cli import app
from phoenix_harbor.plugin import PhoenixPlugin


@pytest.fixture(autouse=True)
def _no_settings_from_the_developers_shell(monkeypatch):
    isolated = isolated_environment()
    for name in os.environ.keys() - isolated.keys():
        monkeypatch.delenv(name)
    for name, value in isolated.items() - os.environ.items():
        monkeypatch.setenv(name, value)


@pytest.fixture(scope="session")
def real_phoenix(tmp_path_factory):
    """Phoenix 15, shared by a worker's tests: give each dataset a name of its own."""
    with RealPhoenix(tmp_path_factory.mktemp("phoenix-15")) as server:
        yield server


@pytest.fixture(scope="session")
def newest_phoenix(tmp_path_factory):
    with RealPhoenix(tmp_path_factory.mktemp("phoenix-newest"), "newest") as server:
        yield server


class Harness:
    """Plays jobs on the real Harbor with our plugin, and records them in the fake Phoenix."""

    def __init__(self, simulator, url):
        self.simulator = simulator
        self.url = url

    def plugin(self, /, **options):
        return PhoenixPlugin(**{"endpoint": self.url, "retry_seconds": 2} | options)

    def __call__(self, scenario, **options):
        return self.simulator.play_sync(scenario, [self.plugin(**options)])

    def resume(self, job, *, filter_errors=None, interrupt=None, **options):
        resume = {"filter_errors": filter_errors} if filter_errors else {}
        plugins = [self.plugin(**options)]
        return self.simulator.resume_sync(job, plugins, interrupt=interrupt, **resume)

    def refusal(self, /, scenario, **options):
        """The message with which the plugin stops a job before any trial."""
        job = self.simulator.play_sync(scenario, [self.plugin(**options)], check=False)
        assert (job.exit_code, list(job.trials)) == (1, [])
        assert len(str(job.error).splitlines()) <= 15
        return str(job.error)


@pytest.fixture
def record(simulator, fake_phoenix):
    return Harness(simulator, fake_phoenix.url)


@pytest.fixture
def ingest(fake_phoenix):
    """Runs the command in this process, and returns its exit code and its JSON."""

    def run(*arguments, url=fake_phoenix.url):
        words = ["ingest", "--json", "--endpoint", url, "--retry-seconds", "2", *arguments]
        result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
        return result.exit_code, json.loads(result.stdout)

    return run


@pytest.fixture(scope="session")
def samples():
    """Other people's real files, which the project cannot hold."""
    folder = ROOT.parent / "shared" / "samples"
    if not folder.is_dir():
        pytest.skip("the real samples are not beside this checkout")
    return folder
