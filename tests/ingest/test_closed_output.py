"""Output that nobody reads any more, as after `| head`."""

import os
import subprocess
import sys

from phoenix_harbor_fakes.simulator import Scenario


def test_every_job_is_still_recorded(simulator, fake_phoenix):
    job, _ = (simulator.play_sync(Scenario(tasks=["a"])) for _ in range(2))
    command = [sys.executable, "-m", "phoenix_harbor.cli", "ingest", job.folder.parent]
    reading, writing = os.pipe()
    os.close(reading)

    done = subprocess.run(
        [*command, "--endpoint", fake_phoenix.url], stdout=writing, stderr=subprocess.PIPE
    )

    os.close(writing)
    assert (done.returncode, len(fake_phoenix.runs)) == (0, 2)
    assert b"pipe" not in done.stderr
