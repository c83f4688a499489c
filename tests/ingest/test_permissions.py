"""Folders that another user owns, as a sandbox that runs as root leaves them."""

import json
import os
import subprocess
import sys

import pytest

from phoenix_harbor_fakes.simulator import Scenario

# Root may read anything, unless it gives that up.
AS_A_USER = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)


@pytest.mark.parametrize(("locked", "recorded"), [("job", 2), ("trial", 3)])
def test_an_unreadable_folder_is_named_and_the_rest_is_recorded(
    simulator, fake_phoenix, locked, recorded
):
    job, _ = (simulator.play_sync(Scenario(tasks=["a", "b"])) for _ in range(2))
    folder = job.folder if locked == "job" else job.trials[0].folder
    command = [*AS_A_USER, sys.executable, "-m", "phoenix_harbor.cli", "ingest", job.folder.parent]
    command += ["--json", "--endpoint", fake_phoenix.url]

    folder.chmod(0)
    first = subprocess.run(command, capture_output=True)
    runs_at_first = len(fake_phoenix.runs)
    folder.chmod(0o700)
    second = subprocess.run(command, capture_output=True)

    [skipped] = json.loads(first.stdout)["skipped"]
    assert (first.returncode, skipped["path"], runs_at_first) == (2, str(folder), recorded)
    assert "Permission denied" in skipped["reason"]
    assert (second.returncode, len(fake_phoenix.runs)) == (0, 4)
