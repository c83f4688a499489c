from importlib.metadata import version

import pytest
from harbor.trial.hooks import TrialEvent


class Witness:
    """A plugin that notes what Harbor tells it."""

    def __init__(self):
        self.ended = []
        self.job_ended = False

    async def on_job_start(self, job):
        job.add_hook(TrialEvent.END, self.note)

    async def note(self, event):
        self.ended.append(event)

    async def on_job_end(self, result):
        self.job_ended = True


@pytest.fixture(scope="session")
def harbor_minor():
    return int(version("harbor").split(".")[1])


@pytest.fixture
def witness():
    return Witness()
