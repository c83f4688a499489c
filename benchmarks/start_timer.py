"""A Harbor plugin that times ours, import included, and then ends the job."""

import time
from typing import Any


class StartTimer:
    async def on_job_start(self, job: Any) -> None:
        began = time.perf_counter()
        from phoenix_harbor.plugin import PhoenixPlugin

        await PhoenixPlugin().on_job_start(job)
        (job.job_dir / "start-seconds").write_text(str(time.perf_counter() - began))
        raise SystemExit(0)

    async def on_job_end(self, result: Any) -> None:
        pass
