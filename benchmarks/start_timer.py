"""A Harbor plugin that ends the process as the first trial starts."""

import os
from typing import Any


class ExitAtFirstTrial:
    async def on_job_start(self, job: Any) -> None:
        async def leave(_: object) -> None:
            os._exit(0)

        job.on_trial_started(leave)

    async def on_job_end(self, result: Any) -> None:
        pass
