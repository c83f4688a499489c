"""`--watch`: follows a running job's folder from outside Harbor."""

import asyncio
import time
from pathlib import Path

from phoenix_harbor.errors import BadInput, BadOption, Unavailable
from phoenix_harbor.model.records import PlannedTrial
from phoenix_harbor.recorder.folder_lock import sole_recorder
from phoenix_harbor.source.folder.activity import Activity
from phoenix_harbor.source.folder.discovery import FoundJob, find_jobs
from phoenix_harbor.source.folder.job_folder import JobFolder
from phoenix_harbor.workflows.ingest.jobs import Ingest

_POLL_SECONDS = 0.5
_START_SECONDS = 30


async def watch(ingest: Ingest, path: Path, idle_seconds: float) -> None:
    """`idle_seconds` ends the wait for a job whose Harbor cannot be seen from this machine."""
    found = await _started_job(path)
    with sole_recorder(found.folder):
        recorded: dict[str | None, PlannedTrial] = {}  # by trial id
        seen_running = False
        while not (job := JobFolder(found)).has_ended:
            began = time.monotonic()
            activity = Activity(found.folder, job.config)
            seen_running |= activity.harbor_is_running
            if not activity.harbor_is_running and (
                seen_running or _idle_for(found.folder) > idle_seconds
            ):
                ingest.terminal.warn(f"{found.folder}: Harbor stopped before the job finished.")
                break
            try:
                await _record_new_trials(ingest, job, activity, recorded)
            except Unavailable as error:
                ingest.terminal.warn(f"{error} Still watching.", topic="outage")
            # Rereading a large job must not take a core away from it.
            await asyncio.sleep(max(_POLL_SECONDS, time.monotonic() - began))
        await ingest.job(found)


async def _record_new_trials(
    ingest: Ingest, job: JobFolder, activity: Activity, recorded: dict[str | None, PlannedTrial]
) -> None:
    with_a_folder = sum(not planned.reused for planned in recorded.values())
    if sum((f / "result.json").exists() for f in job.found.trial_folders()) <= with_a_folder:
        return
    openers = await ingest.openers(job, activity)
    trials = (planned for opener in openers for planned in opener.plan.trials)
    if new := [planned for planned in trials if planned.trial_id not in recorded]:
        recorder = await ingest.record(openers, new, job.job_file.repetitions)
        if not recorded:
            for tally in recorder.tallies:
                ingest.terminal.note(f"Recording {tally.name}: {tally.link}")
        failed = recorder.failures.by_trial
        recorded |= {planned.trial_id: planned for planned in new if planned not in failed}


async def _started_job(path: Path) -> FoundJob:
    """Harbor may be starting at this very moment."""
    deadline = time.monotonic() + _START_SECONDS
    while True:
        try:
            jobs = find_jobs(path)
        except BadInput:
            if time.monotonic() > deadline:
                raise
        else:
            if len(jobs) > 1:
                raise BadOption(f"--watch follows one job, and {path} holds {len(jobs)}. Name one.")
            if jobs[0].started or time.monotonic() > deadline:
                return jobs[0]
        await asyncio.sleep(_POLL_SECONDS)


def _idle_for(folder: Path) -> float:
    changed = [folder / "result.json", folder / "job.log", folder]
    return time.time() - max(path.stat().st_mtime for path in changed if path.exists())
