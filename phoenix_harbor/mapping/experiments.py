"""Agent configurations as experiments."""

from base64 import b64decode
from collections import Counter
from dataclasses import asdict
from string import Formatter

from phoenix_harbor.config.options import DEFAULT_TEMPLATE
from phoenix_harbor.config.settings import Settings
from phoenix_harbor.errors import BadOption, Conflict
from phoenix_harbor.mapping import FORMAT, FORMAT_KEY
from phoenix_harbor.mapping.harness_metadata import setup_metadata
from phoenix_harbor.model.payloads import Experiment
from phoenix_harbor.model.records import Agent, Json, Plan

MERGED_JOBS = "harbor_merged_jobs"
DIFF_STARTED = "harbor_diff_started"
_DATASET_NAME = "harbor_dataset_name"
BEGUN_BY_A_GATE = "harbor_gated"
# Phoenix 15 cannot change a description, so this must stay true once the job is completed.
_GATED = "Gated: while runs are missing, their mean is not the suite's score"


def experiment_names(plan: Plan, settings: Settings) -> dict[str, str]:
    """By agent digest."""
    if settings.experiment_name is not None:
        if len(plan.agents) > 1:
            raise BadOption(
                f"experiment_name names one experiment, but this job has {len(plan.agents)} agent "
                f"configurations. Use experiment_name_template, such as {DEFAULT_TEMPLATE!r}."
            )
        return {plan.agents[0].digest: settings.experiment_name}
    template = settings.experiment_name_template or DEFAULT_TEMPLATE
    names = {agent.digest: _render(template, plan, agent) for agent in plan.agents}
    uses = Counter(names.values())
    return {
        digest: name if uses[name] == 1 else f"{name} · {digest[:12]}"
        for digest, name in names.items()
    }


def _render(template: str, plan: Plan, agent: Agent) -> str:
    values = {
        "job.name": plan.job_name,
        "job.id": plan.job_id,
        "dataset.name": plan.collection.name,
        "agent.name": agent.name,
        "agent.model": agent.model or "default",
        "agent.short_digest": agent.digest[:12],
        "agent.config_fingerprint": plan.setups[agent.digest].fingerprint,
    }
    formatter = Formatter()
    return "".join(
        literal
        + (format(formatter.convert_field(values[name], conversion), layout or "") if name else "")
        for literal, name, layout, conversion in formatter.parse(template)
    )


def experiment_description(plan: Plan, agent: Agent) -> str:
    """The model comes first, because Phoenix's lists cut the name short before they reach it."""
    sources = ", ".join(job.name for job in plan.source_jobs)
    kind = "a diff against" if plan.diff_started else "a regrade of"
    job = f"Harbor job {plan.job_name}" + f", {kind} {sources}" * bool(sources)
    parts = (_GATED * plan.gated, agent.model, agent.name, job)
    return " · ".join(filter(None, parts))


def experiment_metadata(plan: Plan, agent: Agent) -> Json:
    return {
        FORMAT_KEY: FORMAT,
        "integration": "harbor",
        "harbor_job_id": plan.job_id,
        "harbor_job_name": plan.job_name,
        "harbor_version": plan.harbor_version,
        _DATASET_NAME: plan.collection.name,
        "harbor_dataset_kind": plan.collection.kind,
        "harbor_agent_digest": agent.digest,
        "harbor_agent": {"agent_name": agent.name, "model_name": agent.model},
        **setup_metadata(plan.setups[agent.digest]),
        **({BEGUN_BY_A_GATE: True} if plan.gated else {}),
        **({"harbor_source_jobs": [*map(asdict, plan.source_jobs)]} if plan.source_jobs else {}),
        **({DIFF_STARTED: plan.diff_started} if plan.diff_started else {}),
    }


def is_adopted(experiment: Experiment) -> bool:
    """Whether the official plugin created it."""
    return FORMAT_KEY not in experiment.metadata


def agent_digest_of(experiment: Experiment) -> str:
    return str(experiment.metadata.get("harbor_agent_digest"))


def job_ids_of(experiment: Experiment) -> set[str]:
    """Of the jobs whose trials it holds."""
    metadata = experiment.metadata
    return set(map(str, metadata.get(MERGED_JOBS) or [metadata.get("harbor_job_id")]))


def dataset_name_of(experiment: Experiment) -> str:
    """The name that its dataset had when it was created."""
    return str(experiment.metadata.get(_DATASET_NAME))


def recorded_dataset_names(experiments: list[Experiment]) -> list[str]:
    """The names that their datasets had when they were created, oldest experiment first."""
    oldest_first = sorted(experiments, key=_row)
    return list(dict.fromkeys(map(dataset_name_of, oldest_first)))


def of_collection(experiments: list[Experiment], plan: Plan) -> list[Experiment]:
    """Of one job's experiments, those for this plan's tasks. A job can have several datasets."""
    if plan.is_whole_job:
        return experiments
    return [one for one in experiments if dataset_name_of(one) == plan.collection.name]


def of_agent(experiments: list[Experiment], plan: Plan, agent: Agent) -> list[Experiment]:
    """Names are for people. The job id and the configuration say which experiment is whose."""
    matches = [
        experiment
        for experiment in experiments
        if experiment.metadata.get("harbor_job_id") == plan.job_id
        and agent_digest_of(experiment)
        == (agent.official_digest if is_adopted(experiment) else agent.digest)
    ]
    if any(match.metadata.get(FORMAT_KEY, FORMAT) > FORMAT for match in matches):
        raise Conflict("A newer phoenix-harbor recorded this job. Upgrade phoenix-harbor.")
    return matches


def preferred(twins: list[Experiment]) -> Experiment:
    """The fullest, then the oldest. A request that timed out may have left an empty twin."""
    return min(twins, key=lambda twin: (-twin.run_count, _row(twin)))


def find_experiment(experiments: list[Experiment], plan: Plan, agent: Agent) -> Experiment | None:
    matches = of_agent(experiments, plan, agent)
    return preferred(matches) if matches else None


def _row(experiment: Experiment) -> int:
    """Phoenix's ids are base64 for `Experiment:<row>`."""
    return int(b64decode(experiment.id).partition(b":")[2])
