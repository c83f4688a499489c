"""What a live job adds to its traces: LangGraph's writer, and previews."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AsyncExitStack
from functools import partial
from typing import TYPE_CHECKING

from phoenix_harbor.model.records import JobFile, Task
from phoenix_harbor.phoenix.links import project_link
from phoenix_harbor.recorder.opening.opener import Opener
from phoenix_harbor.recorder.recorder import Recorder

if TYPE_CHECKING:
    from harbor.job import Job

    from phoenix_harbor.recorder.previews.sender import PreviewSender


async def start_tracing(
    job: Job,
    openers: Sequence[Opener],
    recorder: Recorder,
    earlier: JobFile,
    resources: AsyncExitStack,
) -> None:
    first = openers[0]
    settings, terminal = first.settings, first.terminal
    if job.is_resuming and earlier.options.get("live_traces"):
        from phoenix_harbor.recorder.previews.leftovers import delete_previews

        await delete_previews(first.phoenix, str(job.id), terminal)
    if settings.trace_mode and settings.instrument_langgraph:
        from phoenix_harbor.source.running.langgraph_writer import supply_writer

        supply_writer(job, partial(terminal.warn, topic="no writer"), mirrored=settings.live_traces)
    if settings.trace_mode and settings.live_traces:
        resources.push_async_callback(_start_previews(job, openers, recorder).aclose)


def _start_previews(job: Job, openers: Sequence[Opener], recorder: Recorder) -> PreviewSender:
    from phoenix_harbor.mapping.spans.preview_spans import PROJECT
    from phoenix_harbor.recorder.previews.sender import PreviewSender
    from phoenix_harbor.source.running.tries import RunningTry, follow_tries

    first = openers[0]
    sender = PreviewSender(first.phoenix, str(job.id), first.terminal)
    recorder.on_stored = sender.retire
    tasks: dict[str, Task] = {}  # by trial name
    for plan in (opener.plan for opener in openers):
        by_id = {task.id: task for task in plan.collection.tasks}
        tasks |= {planned.name: by_id[planned.task_id] for planned in plan.trials}

    def add(running: RunningTry) -> None:
        if task := tasks.get(running.trial_name):
            sender.add(running.trial_name, running.id, running, task)

    follow_tries(job, add)
    first.terminal.say(f"Running trials appear at:\n  {project_link(first.phoenix.url, PROJECT)}")
    return sender
