"""One Phoenix experiment as results."""

import re
from collections.abc import Iterable, Mapping

from phoenix_harbor.analysis.results import (
    COST,
    MEASURES,
    SECONDS,
    JobResults,
    StoredTrace,
    TrialFacts,
    TrialOutcome,
)
from phoenix_harbor.errors import BadInput
from phoenix_harbor.mapping import FORMAT, FORMAT_KEY
from phoenix_harbor.mapping.diagnoses import stored_diagnosis, stored_flags
from phoenix_harbor.mapping.experiments import BEGUN_BY_A_GATE, DIFF_STARTED, MERGED_JOBS
from phoenix_harbor.mapping.harness_metadata import (
    evidence_from_metadata,
    revision_from_metadata,
    setup_from_metadata,
)
from phoenix_harbor.mapping.rewards import INFRA_OK, VERIFIER_PREFIX
from phoenix_harbor.mapping.runs import SOURCE_PROJECT, SOURCE_TRACE, SOURCE_TRIAL_ID, TRIAL_ID
from phoenix_harbor.mapping.scores import WITHHELD_VALUE
from phoenix_harbor.mapping.usage import TRAJECTORY_USAGE
from phoenix_harbor.model import lenient
from phoenix_harbor.model.payloads import Example, Experiment, Score
from phoenix_harbor.model.records import Json, task_labels
from phoenix_harbor.phoenix.links import experiment_link, trace_link
from phoenix_harbor.phoenix.read_back import PhoenixReader, Result

# The first failure in the text that `mapping.runs.error_text` makes.
_ERROR = re.compile(
    r"(?:step .+?: )?(?P<type>[\w.]+)(?:: (?P<message>(?s:.*?)))?(?=\nstep .+: |\Z)"
)


def described(experiment: Experiment, url: str) -> JobResults:
    """With no trials yet."""
    metadata = experiment.metadata
    agent = lenient.mapping(metadata.get("harbor_agent"))
    return JobResults(
        source=experiment_link(url, experiment),
        job_id=str(metadata.get("harbor_job_id")),
        job_name=str(metadata.get("harbor_job_name")),
        dataset=str(metadata.get("harbor_dataset_name")),
        agent=str(agent.get("agent_name") or agent.get("import_path")),
        model=lenient.text(agent.get("model_name")),
        agent_digest=str(metadata.get("harbor_agent_digest")).removeprefix("sha256:"),
        setup=setup_from_metadata(metadata),
        link=experiment_link(url, experiment),
        harbor_version=lenient.text(metadata.get("harbor_version")),
        finished=experiment.missing_runs <= 0,
        gated=BEGUN_BY_A_GATE in metadata and experiment.missing_runs > 0,
        merged=MERGED_JOBS in metadata,
        began=lenient.instant(metadata.get(DIFF_STARTED)),
    )


async def results_of(
    phoenix: PhoenixReader, experiment: Experiment, examples: Iterable[Example] = ()
) -> JobResults:
    """`examples` give the tasks' labels."""
    if experiment.metadata.get(FORMAT_KEY, FORMAT) > FORMAT:
        raise BadInput(f"A newer phoenix-harbor recorded {experiment.id}. Upgrade phoenix-harbor.")
    job = described(experiment, phoenix.url)
    results = await phoenix.results(experiment)
    if BEGUN_BY_A_GATE in experiment.metadata:
        job.gated |= any(WITHHELD_VALUE in s.metadata for one in results for s in one.scores)
    labels = {
        str(one.input.get("task_id")): task_labels(lenient.mapping(one.metadata.get("task_config")))
        for one in examples
    }
    for result in sorted(results, key=lambda result: result.run.time.start):
        _add_run(job, result, StoredTrace(phoenix.url, experiment.project, ""), labels)
    return job


def _add_run(
    job: JobResults, result: Result, traces: StoredTrace, labels: Mapping[str, Mapping[str, str]]
) -> None:
    run, task = result.run, str(result.example_input.get("task_id"))
    own = {s.name: s for s in result.scores if TRIAL_ID in s.metadata and s.annotator == "CODE"}
    infra = own.pop(INFRA_OK, Score(name=INFRA_OK, value=None))
    figures = _official_usage(run.output) | lenient.mapping(infra.metadata.get(TRAJECTORY_USAGE))
    figures |= infra.metadata
    source = lenient.text(infra.metadata.get(SOURCE_TRIAL_ID))
    is_regraded = source not in (None, infra.metadata.get(TRIAL_ID))
    figures |= {INFRA_OK: infra.value, SECONDS: None if is_regraded else run.time.seconds}
    measures = {
        name: figures[name]
        for name in (INFRA_OK, *MEASURES, SECONDS)
        if lenient.amount(figures.get(name)) is not None
    }
    rewards = {name: score.value for name, score in own.items()}
    # `usage_scores` repeats measures as scores, and renames a verifier's key of the same name.
    for name in measures.keys() & rewards.keys():
        if rewards[name] == measures[name]:
            del rewards[name]
            if VERIFIER_PREFIX + name in rewards:
                rewards[name] = rewards.pop(VERIFIER_PREFIX + name)
    link = run.trace_id and trace_link(traces.endpoint, run.trace_id)
    trial_id = str(infra.metadata.get(TRIAL_ID) or f"{task}/{run.repetition}/{run.time.start}")
    # Where nothing was raised, the explanation is about the tests.
    error_text = (None if infra.value else infra.explanation) or run.error
    error = _ERROR.match(error_text or "")
    agent = lenient.mapping(job.setup and job.setup.config.get("agent"))
    graded = {name: score for name, score in own.items() if name in rewards}
    facts = TrialFacts(
        name=lenient.text((lenient.mapping(run.output) | infra.metadata).get("harbor_trial_name"))
        or f"{task} #{run.repetition}",
        diagnosis=stored_diagnosis(infra, graded, error_text, agent),
        labels=labels.get(task, {}),
        cost=lenient.amount((_official_usage(run.output) | infra.metadata).get(COST)),
        flags=stored_flags(infra),
        trace=_trace_of_the_work(traces, run.trace_id, infra.metadata),
    )
    job.trials.append(
        TrialOutcome(
            task,
            run.time.start,
            rewards,
            measures,
            link,
            trial_id,
            exception=error["type"] if error else None,
            message=(error["message"] or "").strip() if error else "",
            facts=facts,
            source=source,
        )
    )
    job.evidence.add(task, evidence_from_metadata(infra.metadata))
    if "harness" in infra.metadata:
        job.revisions[task] = revision_from_metadata(infra.metadata)


def _trace_of_the_work(own: StoredTrace, trace_id: str | None, told: Json) -> StoredTrace | None:
    """A regraded or reused run's own trace does not show what the agent did."""
    link, project = (lenient.text(told.get(key)) for key in (SOURCE_TRACE, SOURCE_PROJECT))
    if link and project:
        return StoredTrace(own.endpoint, project, link.rpartition("/")[2])
    return own._replace(id=trace_id) if trace_id else None


def _official_usage(output: object) -> Json:
    """Up to 3.5.0, the official plugin keeps it in the run's output."""
    stored = lenient.mapping(output)
    tokens = lenient.mapping(stored.get("token_usage"))
    return {
        "input_tokens": tokens.get("input"),
        "cached_tokens": tokens.get("cache"),
        "output_tokens": tokens.get("output"),
        "cost_usd": stored.get("cost_usd"),
    }


def is_harbors(experiment: Experiment) -> bool:
    return experiment.metadata.get("integration") == "harbor"
