"""How a run begins and ends. The inner runs also show that two at once do not collide."""

import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from e2e.support.waiting import wait_for
from phoenix_harbor_fakes.containers.engine import engine
from phoenix_harbor_fakes.containers.janitor import RUN_LABEL, leftovers
from phoenix_harbor_fakes.containers.ports import reserved_port

INTEGRATOR_TESTS = """
import httpx, pathlib

def test_real_phoenix(phoenix_container):
    assert httpx.get(f"{phoenix_container.url}/v1/datasets").json()["data"] == []
    pathlib.Path("run").write_text(phoenix_container.settings["STACK_RUN"])
"""

OWNER = """
import sys
from phoenix_harbor_fakes.containers.janitor import janitor
with janitor() as run:
    print(run, flush=True)
    sys.stdin.read()
"""


def named_after(word):
    """Found by name, so that something which lacks the label still shows."""
    api = engine().api
    names = [container["Names"][0] for container in api.containers(all=True)]
    names += [found["Name"] for found in [*api.networks(), *(api.volumes()["Volumes"] or ())]]
    return [name for name in names if word in name]


def press_ctrl_c(process):
    """Signal whom a terminal would: the process, and its descendants in the same group."""
    for member in [*psutil.Process(process.pid).children(recursive=True), process]:
        with suppress(ProcessLookupError):
            if os.getpgid(member.pid) == os.getpgrp():
                os.kill(member.pid, signal.SIGINT)


@contextmanager
def inner_suite(root, log, *arguments, env=None):
    outer = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    with log.open("wb") as output:
        process = subprocess.Popen(
            [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", *arguments],
            cwd=root,
            env=outer | (env or {}),
            stdout=output,
            stderr=output,
        )
    try:
        yield process
    finally:
        if process.poll() is None:
            press_ctrl_c(process)
            process.wait()


def test_without_docker_the_suite_fails_in_one_line(pytestconfig, tmp_path):
    log = tmp_path / "log"
    nowhere = {"DOCKER_HOST": f"unix://{tmp_path}/none"}

    with inner_suite(pytestconfig.rootpath, log, "e2e", "-n", "2", env=nowhere) as suite:
        assert suite.wait() == 1

    (line,) = log.read_text().splitlines()
    assert "Docker is not reachable" in line


def test_a_failure_is_saved_and_ctrl_c_leaves_nothing(pytestconfig, commands, phoenix_container):
    log, scratch = commands.folder / "log", commands.folder / "inner"
    arguments = ["e2e/support/doomed_suite.py", "-n", "1", f"--basetemp={scratch}"]

    with inner_suite(pytestconfig.rootpath, log, *arguments) as suite:

        def trial_with_container_and_network():
            assert suite.poll() is None, log.read_text()
            names = [folder.name.lower() for folder in scratch.glob("*/*/jobs/*/hang__*")]
            return next((name for name in names if len(named_after(name)) == 2), None)

        trial = wait_for("the sandbox", trial_with_container_and_network, seconds=400)
        press_ctrl_c(suite)
        assert suite.wait() != 0

    saved = Path(re.search(r"are saved in (.+)", log.read_text())[1])
    assert named_after(saved.name.removeprefix("e2e-")) == []
    assert named_after(trial) == []
    assert phoenix_container.is_ready()
    (failure,) = saved.glob("*test_fails")
    (server_log,) = failure.glob("containers/*-phoenix-1.log")
    assert "GET /healthz" in server_log.read_text()
    assert list(failure.glob("*/jobs/job/result.json"))
    shutil.rmtree(saved)


def test_a_run_killed_outright_is_swept(run):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", OWNER], **pipes) as owner:
        doomed = owner.stdout.readline().strip()
        labels = {RUN_LABEL: doomed}
        engine().containers.run(
            run.sandbox_image,
            ["sleep", "infinity"],
            detach=True,
            labels=labels,
            network=engine().networks.create(f"swept-{doomed}", labels=labels).name,
            volumes=[f"{engine().volumes.create(labels=labels).name}:/data"],
        ).pause()
        assert len(leftovers(f"{RUN_LABEL}={doomed}")) == 3

        owner.kill()

    wait_for("the sweep", lambda: not leftovers(f"{RUN_LABEL}={doomed}"))


def test_a_reserved_port_is_not_handed_out_again():
    with reserved_port() as first, reserved_port() as second:
        assert first != second


def test_the_shipped_fixture_works_from_the_wheel(commands):
    plugins = 'pytest_plugins = ["phoenix_harbor_fakes.pytest_plugin"]'
    (commands.folder / "conftest.py").write_text(plugins)
    (commands.folder / "test_integration.py").write_text(INTEGRATOR_TESTS)

    commands.start("pytest").wait()

    assert named_after((commands.folder / "run").read_text()) == []
