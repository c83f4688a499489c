"""`--merge`: records several finished jobs of one agent as one experiment.

Phoenix fixes an experiment's tasks and repetitions when it is created. So each set of jobs has an
experiment of its own, and no earlier experiment is ever changed or deleted.
"""

from contextlib import ExitStack, suppress
from dataclasses import replace

from phoenix_harbor.config.options import SECRECY
from phoenix_harbor.config.settings import Settings
from phoenix_harbor.errors import BadInput
from phoenix_harbor.mapping.experiments import MERGED_JOBS, job_ids_of
from phoenix_harbor.output.wording import some
from phoenix_harbor.phoenix.links import experiment_link
from phoenix_harbor.recorder.folder_lock import sole_recorder
from phoenix_harbor.recorder.recorder import Recorder
from phoenix_harbor.source.folder.activity import Activity
from phoenix_harbor.source.folder.discovery import FoundJob
from phoenix_harbor.source.folder.job_folder import JobFolder
from phoenix_harbor.workflows.ingest.jobs import Ingest
from phoenix_harbor.workflows.ingest.merged_plan import Pass, merged_plans, without_copies
from phoenix_harbor.workflows.shards.joining import Declaration, NotDeclared

# These were about one pass. The masker has learnt the last two while the passes were read.
_NOT_INHERITED = ("dataset", "experiment_name", "experiment_name_template", *SECRECY)


async def merge(ingest: Ingest, found: list[FoundJob]) -> None:
    jobs = [JobFolder(one) for one in found]
    if len(jobs) == 1 or await _have_a_declared_experiment(ingest, jobs):
        await ingest.jobs(found)
        return
    with ExitStack() as locks:
        for job in jobs:
            locks.enter_context(sole_recorder(job.found.folder))
        passes = [one for job in jobs if (one := _read(ingest, job))]
        passes = without_copies(passes, ingest.terminal.warn)
        if len(passes) > 1:
            await _record(ingest, passes, _settings(ingest, jobs))
            return
    # What is left is one job, which has an experiment of its own.
    await ingest.jobs([one for one in found if passes and one.folder == passes[0].folder])


async def _have_a_declared_experiment(ingest: Ingest, jobs: list[JobFolder]) -> bool:
    """Shards of one job need no merging while Phoenix has the experiment that they share."""
    shards = [job.shard for job in jobs if job.shard]
    if len(shards) < len(jobs) or len({shard.job_id for shard in shards}) > 1:
        return False
    with suppress(NotDeclared):
        await Declaration.find(ingest.index, shards[0])
        return True
    if absent := set(range(1, shards[0].count + 1)) - {shard.number for shard in shards}:
        numbers = some([str(number) for number in sorted(absent)])
        ingest.terminal.warn(
            f"of this job's {shards[0].count} shards, these are missing: {numbers}."
        )
    return False


def _read(ingest: Ingest, job: JobFolder) -> Pass | None:
    folder = job.found.folder
    if job.config.get("source_jobs"):
        raise BadInput(
            f"{folder} is a regrade or a diff. Its attempts are another job's, so it cannot be "
            "merged. Record it without --merge."
        )
    if not job.has_ended and Activity(folder, job.config).harbor_is_running:
        raise BadInput(f"Harbor is still running {folder}. Merge it once it has finished.")
    settings = Settings.load(ingest.options, job.job_file.options | {"dataset": None})
    plans = ingest.plans(job, settings)
    if any(plan.gated for plan in plans):
        raise BadInput(
            f"A gate stopped {folder} early, so its trials are no fair sample. Resume it to its "
            "end before you merge it."
        )
    ingest.report_reading(job, has_trials=bool(plans))
    if not plans:
        return None
    # An experiment cannot grow, so it needs room for what a resume of this pass will add.
    ingest.masker.learn(secret for plan in plans[0].not_begun for secret in plan.secrets)
    return Pass([*plans, *plans[0].not_begun], job.job_file.options.get("dataset"))


def _settings(ingest: Ingest, jobs: list[JobFolder]) -> Settings:
    """The given options, else those that the passes were recorded with. The oldest pass wins."""
    options = (item for job in reversed(jobs) for item in job.job_file.options.items())
    return Settings.load(ingest.options, {k: v for k, v in options if k not in _NOT_INHERITED})


async def _record(ingest: Ingest, passes: list[Pass], settings: Settings) -> None:
    plans = merged_plans(passes, settings, ingest.terminal.warn)
    job_ids = sorted(one.job_id for one in passes)
    begun = await ingest.index.of_job(plans[0].job_id)
    metadata = {MERGED_JOBS: job_ids}
    openers = [replace(ingest.opener(plan, settings, begun), metadata=metadata) for plan in plans]
    trials = [planned for plan in plans for planned in plan.trials]
    recorder = await ingest.record(openers, trials, {})
    ingest.add_to_report(passes[0].folder, recorder, merged=[one.folder for one in passes])
    if not begun:
        await _tell_of_overlaps(ingest, recorder, set(job_ids))


async def _tell_of_overlaps(ingest: Ingest, recorder: Recorder, job_ids: set[str]) -> None:
    own = [destination.target.experiment for destination in recorder.destinations]
    for experiment in (one for one in own if one.id):
        listed = await ingest.phoenix.experiments(experiment.dataset_id)
        earlier = [one for one in listed if one.id != experiment.id and job_ids & job_ids_of(one)]
        if earlier:
            ingest.terminal.warn(
                f"{len(earlier)} earlier experiment(s) hold some of the same trials, and stay as "
                "they are. Delete them in Phoenix if the merged one replaces them: "
                + experiment_link(ingest.phoenix.url, *earlier)
            )
