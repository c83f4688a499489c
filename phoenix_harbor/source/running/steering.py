"""A Harbor plugin that lets the command which started Harbor choose its trials, and stop them.

Harbor has no way to reorder or skip trials, so this replaces two private methods. The choosing
is done in the other process, and so never holds up Harbor's event loop.
"""

import asyncio
import os
import socket
from collections import defaultdict
from pathlib import Path
from typing import Any

from harbor.job import Job
from harbor.models.trial.config import TrialConfig
from harbor.models.trial.result import TrialResult

from phoenix_harbor.errors import BadInput
from phoenix_harbor.source.running import internals, steering_messages
from phoenix_harbor.source.running.steering_messages import Begin, Ended, Offer, Start

_LONGEST_MESSAGE = 2**20


class SteeringPlugin:
    """Starts a trial whenever the steering command names a task, until that hangs up."""

    async def on_job_start(self, job: Job) -> None:
        try:
            internals.require_internals(job, *internals.OF_EVERY_JOB, *internals.OF_A_STEERED_JOB)
        except BadInput as error:
            raise SystemExit(f"phoenix-harbor: {error}") from None
        line = socket.socket(fileno=int(os.environ.pop(steering_messages.SOCKET_VARIABLE)))
        line.set_inheritable(False)
        self._reader, self._writer = await asyncio.open_connection(
            sock=line, limit=_LONGEST_MESSAGE
        )
        self._reading = asyncio.Lock()
        self._waiting: dict[tuple[str | None, str], list[TrialConfig]] = defaultdict(list)
        for config in reversed(job._remaining_trial_configs):
            self._waiting[_task_of(config)].append(config)
        self._send(
            Offer(
                slots=job.config.n_concurrent_trials,
                trials=list(map(_task_of, job._trial_configs)),
            )
        )
        if not (answer := await self._receive()):
            raise SystemExit(0)
        _write_output_to(Path(Begin.model_validate_json(answer).log))
        self._take_over(job)

    async def on_job_end(self, job_result: object) -> None:
        self._writer.close()

    def _take_over(self, job: Job) -> None:
        execute, run_all = job._trial_queue._execute_trial_with_retries, job._run_trials_with_queue

        # Harbor calls this once for each trial that is left, whenever a sandbox slot is free.
        async def execute_the_chosen(_: TrialConfig) -> TrialResult | None:
            if not (order := await self._receive()):
                return None
            config = self._waiting[Start.model_validate_json(order).task].pop()
            result = await execute(config)
            self._send(Ended(trial=config.trial_name))
            return result

        async def run_without_the_skipped(*args: Any, **kwargs: Any) -> list[TrialResult]:
            return [result for result in await run_all(*args, **kwargs) if result is not None]

        job._trial_queue._execute_trial_with_retries = execute_the_chosen  # type: ignore[method-assign, assignment]
        job._run_trials_with_queue = run_without_the_skipped  # type: ignore[method-assign]

    def _send(self, message: Offer | Ended) -> None:
        if not self._writer.is_closing():
            self._writer.write(message.line())

    async def _receive(self) -> bytes:
        """Empty once the command has hung up, or has died."""
        async with self._reading:
            try:
                return await self._reader.readline()
            except ConnectionError:
                return b""


def _task_of(config: TrialConfig) -> tuple[str | None, str]:
    return config.task.source, config.task.get_task_id().get_name()


def _write_output_to(path: Path) -> None:
    """Harbor had the terminal for its own questions. Its tables would show the raw mean."""
    with path.open("ab") as log:
        for stream in (1, 2):
            os.dup2(log.fileno(), stream)
