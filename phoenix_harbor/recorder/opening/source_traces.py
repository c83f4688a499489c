"""Where Phoenix has the traces of the attempts that a regrade or a diff takes from others."""

from phoenix_harbor.mapping.experiments import job_ids_of
from phoenix_harbor.mapping.rewards import INFRA_OK
from phoenix_harbor.mapping.runs import (
    SOURCE_PROJECT,
    SOURCE_TRACE,
    SOURCE_TRIAL_ID,
    stated_trial_id,
)
from phoenix_harbor.model.payloads import Experiment
from phoenix_harbor.model.records import Json, Plan
from phoenix_harbor.output.wording import some
from phoenix_harbor.phoenix.client import Phoenix
from phoenix_harbor.phoenix.links import trace_link
from phoenix_harbor.recorder.opening.experiment_index import JOB_ID, ExperimentIndex
from phoenix_harbor.recorder.opening.opener import Opener


async def source_traces(opener: Opener) -> dict[str, Json]:
    """By the trial in which the agent ran. A source job that is not recorded has none.

    They serve all the plans of that job.
    """
    phoenix, plan = opener.phoenix, opener.plan
    found: dict[str, Json] = {}
    for experiment in await _source_experiments(phoenix, plan):
        for stored in await phoenix.runs(experiment.id):
            told = infra.metadata if (infra := stored.scores.get(INFRA_OK)) else {}
            if SOURCE_TRIAL_ID in told:
                # Its own trace has no model calls either.
                if place := {k: told[k] for k in (SOURCE_TRACE, SOURCE_PROJECT) if k in told}:
                    found[told[SOURCE_TRIAL_ID]] = place
            elif (trial_id := stated_trial_id(stored)) and stored.run.trace_id:
                link = trace_link(phoenix.url, stored.run.trace_id)
                found[trial_id] = {SOURCE_TRACE: link, SOURCE_PROJECT: experiment.project}
    if not found and opener.settings.trace_mode and not (opener.begun or opener.dry_run):
        opener.terminal.warn(
            f"Phoenix has no trace of {some([job.name for job in plan.source_jobs])}, so the runs "
            f"that {plan.job_name} takes from there will not link to what the agent did. Record "
            "a source before its regrade or diff."
        )
    return found


async def _source_experiments(phoenix: Phoenix, plan: Plan) -> list[Experiment]:
    index = ExperimentIndex(phoenix)
    by_job = {job.id: await index.of_job(job.id) for job in plan.source_jobs if job.id}
    # `ingest --merge` records jobs under an id of its own.
    absent = {job_id for job_id, found in by_job.items() if not found}
    if absent and (dataset := await phoenix.dataset(plan.collection.name)):
        for one in await phoenix.experiments(dataset.id):
            if merged := absent & job_ids_of(one):
                absent -= merged
                by_job[one.id] = await index.of_job(str(one.metadata.get(JOB_ID)))
    return [experiment for found in by_job.values() for experiment in found]
