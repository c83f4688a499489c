"""Trials as runs, and how to tell whose a stored run is."""

import hashlib
from collections.abc import Mapping
from typing import Any

from phoenix_harbor.mapping.experiments import is_adopted
from phoenix_harbor.mapping.rewards import why_excluded
from phoenix_harbor.model import lenient
from phoenix_harbor.model.payloads import Experiment, Run, StoredRun
from phoenix_harbor.model.records import Failure, Json, Trial

TRIAL_ID = "harbor_trial_id"
SOURCE_TRIAL_ID = "harbor_source_trial_id"
# A link to the trace with the model calls, and the name of the project that has it.
SOURCE_TRACE, SOURCE_PROJECT = "source_trace", "source_project"
_VISIBLE_ERROR = 200  # characters, after which a line would be below a cell's edge
_LEGACY_KEYS = {TRIAL_ID, "harbor_trial_name", "harbor_trial_uri", "task_name"}
_LEGACY_OPTIONAL_KEYS = {"token_usage", "cost_usd"}


def trace_id_of(experiment: Experiment, trial_id: str) -> str:
    if is_adopted(experiment):
        # The official plugin's id, so that a trace which it sent is found and not doubled.
        seed = f"phoenix.harbor.atif.v1:{experiment.metadata['harbor_job_id']}:{trial_id}:trace"
    else:
        # The project's name is random: unlike a row id, no other experiment ever has it.
        seed = f"phoenix-harbor:1:{experiment.project}:{trial_id}"
    return hashlib.sha256(seed.encode()).hexdigest()[:32]


def source_metadata(trial: Trial, source_traces: Mapping[str, Json]) -> Json:
    """For a regraded or reused trial: whose attempt it is, and a link to that trace if known."""
    if not (source := trial.source_trial_id):
        return {}
    link = source_traces.get(source, {})
    reused = {"reused": True} if trial.reused else {}
    return {SOURCE_TRIAL_ID: source, **link, "usage_is_inherited": True, **reused}


def job_metadata(trial: Trial, experiment: Experiment) -> Json:
    """Names the trial's job where it is not the experiment's own, as for a shard or a merge."""
    is_own = trial.job_id == experiment.metadata.get("harbor_job_id")
    return {} if is_own else {"harbor_job_id": trial.job_id}


def assistant_output(text: str) -> Json:
    """The shape that Phoenix renders as Markdown."""
    return {"messages": [{"role": "assistant", "content": text}]} if text.strip() else {}


def error_text(failures: list[Failure] | tuple[Failure, ...]) -> str | None:
    lines = [
        (f"step {failure.step}: " if failure.step else "")
        + failure.type
        + (f": {failure.message}" if failure.message else "")
        for failure in failures
    ]
    return "\n".join(lines) or None


def run_error(trial: Trial) -> str | None:
    """Phoenix's grid draws nothing but the error of a run that has one, so it names the reward."""
    error = error_text(trial.failures)
    counted = [
        f"{key} {value:g}"
        for key, value in trial.rewards.items()
        if value is not None and not why_excluded(trial, value, None)
    ]
    if not (error and counted):
        return error
    note = f"(The trial was still graded: {', '.join(counted)}.)"
    return f"{error}\n{note}" if len(error) <= _VISIBLE_ERROR else f"{note}\n{error}"


def stated_trial_id(stored: StoredRun) -> str | None:
    if _is_legacy_output(stored.run.output):
        return str(stored.run.output[TRIAL_ID])
    stated = (lenient.text(score.metadata.get(TRIAL_ID)) for score in stored.scores.values())
    return next(filter(None, stated), None)


def stated_job_id(stored: StoredRun) -> str | None:
    """Harbor's id for the folder that the run came from. None if that is the experiment's job."""
    stated = (lenient.text(score.metadata.get("harbor_job_id")) for score in stored.scores.values())
    return next(filter(None, stated), None)


def was_cancelled(run: Run) -> bool:
    return (run.error or "").startswith("CancelledError")


def _is_legacy_output(output: Any) -> bool:
    """Up to 3.5.0 the official plugin stored Harbor's metadata in place of a message."""
    return isinstance(output, dict) and output.keys() - _LEGACY_OPTIONAL_KEYS == _LEGACY_KEYS
