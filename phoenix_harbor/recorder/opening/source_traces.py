"""Where Phoenix has the traces of the attempts that a regrade or a diff takes from others."""

from phoenix_harbor.mapping.rewards import INFRA_OK
from phoenix_harbor.mapping.runs import (
    SOURCE_PROJECT,
    SOURCE_TRACE,
    SOURCE_TRIAL_ID,
    stated_trial_id,
)
from phoenix_harbor.model.records import Json, Plan
from phoenix_harbor.phoenix.client import Phoenix
from phoenix_harbor.phoenix.links import trace_link
from phoenix_harbor.recorder.opening.experiment_index import ExperimentIndex


async def source_traces(phoenix: Phoenix, plan: Plan) -> dict[str, Json]:
    """By the trial in which the agent ran. A source job that is not recorded has none.

    They serve all the plans of that job.
    """
    index, found = ExperimentIndex(phoenix), dict[str, Json]()
    for job_id in dict.fromkeys(job.id for job in plan.source_jobs if job.id):
        for experiment in await index.of_job(job_id):
            for stored in await phoenix.runs(experiment.id):
                told = infra.metadata if (infra := stored.scores.get(INFRA_OK)) else {}
                if SOURCE_TRIAL_ID in told:
                    # Its own trace has no model calls either.
                    if place := {k: told[k] for k in (SOURCE_TRACE, SOURCE_PROJECT) if k in told}:
                        found[told[SOURCE_TRIAL_ID]] = place
                elif (trial_id := stated_trial_id(stored)) and stored.run.trace_id:
                    link = trace_link(phoenix.url, stored.run.trace_id)
                    found[trial_id] = {SOURCE_TRACE: link, SOURCE_PROJECT: experiment.project}
    return found
