"""Ingests jobs one at a time, so that memory does not grow with their number."""

from collections.abc import Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from phoenix_harbor.config.settings import Settings
from phoenix_harbor.errors import NoAccess, PhoenixError, PhoenixHarborError, Unavailable
from phoenix_harbor.mapping.experiments import recorded_dataset_names
from phoenix_harbor.model.payloads import Experiment
from phoenix_harbor.model.records import Plan, PlannedTrial
from phoenix_harbor.output.terminal import Terminal
from phoenix_harbor.phoenix.client import Phoenix
from phoenix_harbor.recorder.failures import is_outage
from phoenix_harbor.recorder.folder_lock import sole_recorder
from phoenix_harbor.recorder.opening.dataset_sync import Sync
from phoenix_harbor.recorder.opening.experiment_index import ExperimentIndex
from phoenix_harbor.recorder.opening.opener import Opener
from phoenix_harbor.recorder.previews.leftovers import delete_previews
from phoenix_harbor.recorder.recorder import Recorder
from phoenix_harbor.secrets.masker import Masker
from phoenix_harbor.source.folder.activity import Activity
from phoenix_harbor.source.folder.discovery import FoundJob, distinct_jobs, find_jobs, sources_first
from phoenix_harbor.source.folder.job_folder import JobFolder
from phoenix_harbor.source.gate_file import is_gated
from phoenix_harbor.source.trial_result import read_trial
from phoenix_harbor.workflows.ingest.outcome import Progress, Recorded, Report
from phoenix_harbor.workflows.shards.joining import Declaration


class _Stopped(PhoenixHarborError):
    """A failure of Phoenix's that would meet every later job too."""


@dataclass(slots=True, kw_only=True)
class Ingest:
    """The work of one `ingest` command."""

    phoenix: Phoenix
    index: ExperimentIndex
    options: Mapping[str, Any]
    masker: Masker
    terminal: Terminal
    report: Report
    progress: Progress

    async def jobs(self, found: list[FoundJob]) -> None:
        for index, job in enumerate(found):
            try:
                with sole_recorder(job.folder):
                    await self.job(job)
            except (PhoenixHarborError, OSError) as error:
                self.report.skipped.append((job.folder, str(error)))
                if await self._dooms_the_rest(error):
                    reason = "Not tried, because Phoenix failed an earlier job."
                    self.report.skipped += [(later.folder, reason) for later in found[index + 1 :]]
                    return

    async def job(self, found: FoundJob) -> None:
        job = JobFolder(found)
        activity = None if job.has_ended else Activity(found.folder, job.config)
        is_running = activity is not None and activity.harbor_is_running
        openers = await self.openers(job, activity if is_running else None)
        self.report_reading(job, has_trials=bool(openers))
        # No plugin is recording this job, since we hold its lock, so its previews are stale.
        if job.id and job.job_file.options.get("live_traces") and not self.report.dry_run:
            await delete_previews(self.phoenix, job.id, self.terminal)
        if openers:
            trials = [planned for opener in openers for planned in opener.plan.trials]
            recorder = await self.record(openers, trials, job.job_file.repetitions)
            self.add_to_report(found.folder, recorder)

    async def openers(self, job: JobFolder, activity: Activity | None) -> list[Opener]:
        """One for each dataset. With `activity`, trials that may still change are left out."""
        if job.shard:
            declaration = await Declaration.find(self.index, job.shard)
            settings = declaration.settings(self.options, job.job_file.options)
            openers = [
                self.opener(one, settings, []) for one in self.plans(job, settings, activity)
            ]
            return declaration.join(openers, is_live=False)
        settings = Settings.load(self.options, job.job_file.options)
        begun = await self.index.of_job(job.id) if job.id else []
        plans = self.plans(job, settings, activity, recorded_dataset_names(begun))
        return [self.opener(plan, settings, begun) for plan in plans]

    def plans(
        self,
        job: JobFolder,
        settings: Settings,
        activity: Activity | None = None,
        recorded_as: Sequence[str] = (),
    ) -> list[Plan]:
        """The masker learns the job's secrets here."""
        settled = activity.has_settled if activity else lambda _: True
        plans = job.plans(settings, settled, recorded_as=recorded_as)
        self.masker.follow(settings.users_rules)
        self.masker.learn(secret for plan in plans for secret in plan.secrets)
        return plans

    def opener(self, plan: Plan, settings: Settings, begun: list[Experiment]) -> Opener:
        return Opener(
            phoenix=self.phoenix,
            plan=plan,
            settings=settings,
            terminal=self.terminal,
            sync=Sync.ADD,
            begun=begun,
            rivals=self.index,
            dry_run=self.report.dry_run,
        )

    async def record(
        self, openers: list[Opener], trials: list[PlannedTrial], repetitions: Mapping[str, int]
    ) -> Recorder:
        recorder = await Recorder.open(openers, lambda planned: read_trial(planned.folder))
        async with aclosing(recorder):
            name = openers[0].plan.job_name
            self.progress(name, 0, len(trials))
            recorder.on_recorded = lambda: self.progress(name, recorder.recorded, len(trials))
            recorder.admit(repetitions)
            for planned in trials:
                recorder.submit(planned)
            await recorder.finish()
        return recorder

    def report_reading(self, job: JobFolder, *, has_trials: bool) -> None:
        """What reading the job's folder found amiss."""
        for warning in job.warnings:
            self.terminal.warn(f"{job.found.folder}: {warning}")
        self.report.skipped += job.broken
        if job.finished:
            reason = "The job is finished, but this trial's result.json is missing."
            self.report.skipped += [(folder, reason) for folder in job.unfinished]
        else:
            self.report.unfinished += job.unfinished
        if not (has_trials or job.broken or job.unfinished):
            self.report.unfinished.append(job.found.folder)
        elif is_gated(job.found.folder, trials=job.result_count, planned=job.planned_trials):
            self.terminal.note(
                f"{job.found.folder}: a gate chose {job.result_count} of the job's "
                f"{job.planned_trials} trials, so their mean is not the suite's score."
            )
        elif job.has_ended and job.absent_trials:
            self.terminal.warn(
                f"{job.found.folder}: {job.absent_trials} of the job's {job.planned_trials} trials "
                "have no folder, so they are not recorded."
            )

    def add_to_report(self, folder: Path, recorder: Recorder, merged: Sequence[Path] = ()) -> None:
        self.report.experiments += [
            Recorded(job=folder, tally=tally, merged=merged) for tally in recorder.tallies
        ]
        failures = recorder.failures.by_trial
        if isinstance(stoppage := recorder.failures.stoppage, PhoenixError):
            stop = NoAccess if isinstance(stoppage, NoAccess) else _Stopped
            raise stop(f"{len(failures)} trial(s) are not recorded. {stoppage}")
        self.report.skipped += [(planned.folder, str(error)) for planned, error in failures.items()]
        if recorder.missing_traces:
            reason = f"{recorder.missing_traces} trace(s) are incomplete. {recorder.traces.problem}"
            self.report.skipped.append((folder, reason))

    async def _dooms_the_rest(self, error: Exception) -> bool:
        """Not if Phoenix objects to this job alone."""
        if isinstance(error, NoAccess):
            return True
        if isinstance(error, Unavailable):
            outage = await is_outage(self.phoenix, error)
        else:
            outage = isinstance(error, _Stopped)
        return outage and Settings.load(self.options).fail_fast


def collect_jobs(paths: list[Path], report: Report) -> list[FoundJob]:
    found: list[FoundJob] = []
    for path in paths:
        try:
            found += find_jobs(path)
        except (PhoenixHarborError, OSError) as error:
            report.skipped.append((path, str(error)))
    # A run is written once, so the trace that it links to must be there by then.
    return sources_first(distinct_jobs(found))
