"""Run by test_lifecycle.py, never on its own: one test fails, and the next waits for Ctrl-C."""

import pytest


def test_fails(commands):
    job = commands.folder / "jobs" / "job"
    job.mkdir(parents=True)
    (job / "result.json").write_text("{}")
    pytest.fail("on purpose")


def test_hangs_in_a_sandbox(commands, sandbox_tasks):
    task = sandbox_tasks.single_step("hang")
    (task / "solution" / "solve.sh").write_text("#!/bin/bash\nsleep infinity\n")
    commands.harbor("run", "--path", task, "--agent", "oracle", "--yes")
