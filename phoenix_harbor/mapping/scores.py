"""Rewards as evaluations. Every value is Harbor's own, unchanged."""

from collections.abc import Iterator
from dataclasses import replace

from phoenix_harbor.causes.conduct import flags_of
from phoenix_harbor.causes.rules import diagnose
from phoenix_harbor.mapping import FORMAT, FORMAT_KEY
from phoenix_harbor.mapping.diagnoses import diagnosis_metadata, explanation
from phoenix_harbor.mapping.rewards import (
    INFRA_OK,
    REWARD,
    STEP_PREFIX,
    VERIFIER_PREFIX,
    why_excluded,
)
from phoenix_harbor.mapping.runs import TRIAL_ID, error_text
from phoenix_harbor.mapping.usage import TRAJECTORY_USAGE, usage_from_trajectory
from phoenix_harbor.model.payloads import Score
from phoenix_harbor.model.records import Interval, Json, Rewards, Task, Trial
from phoenix_harbor.secrets.marks import Ending
from phoenix_harbor.trajectories.logs import TrialLogs

EXCLUDED = "excluded"
# Short, and after "reward" in the alphabet: a narrow column shows only the first annotation.
HARBOR_COST = "usd_cost"
_RESERVED_FOR_NOTES = "note"  # Phoenix refuses an annotation of this name
WITHHELD_VALUE = "gated_value"


def scores_of(
    trial: Trial,
    task: Task,
    logs: TrialLogs,
    *,
    usage_scores: bool,
    harness_metadata: Json | None = None,
) -> list[Score]:
    own = [_infra_ok(trial, logs, harness_metadata or {})]
    if usage_scores and not trial.source_trial_id:
        own += [Score(name=name, value=value) for name, value in logs.reported_usage.items()]
    outputs = [Ending(stage.verifier_output) for stage in logs.stages]
    last_output = next(filter(None, reversed(outputs)), "")
    strategy = {"multi_step_reward_strategy": task.reward_strategy} if task.reward_strategy else {}
    final = _rewards(trial, None, trial.rewards, last_output, strategy)
    steps = [
        score
        for stage, output in zip(trial.stages, outputs, strict=True)
        if stage.step
        for score in _rewards(trial, stage.step, stage.rewards, output, {})
    ]
    scores = _with_distinct_names({"": own, VERIFIER_PREFIX: list(final), STEP_PREFIX: steps})
    return [replace(score, metadata={TRIAL_ID: trial.id} | score.metadata) for score in scores]


def trace_annotations(trial: Trial) -> list[Score]:
    """The rewards, and the cost as Harbor has it, since Phoenix's own can be absent or wrong."""
    own = [Score(name=_RESERVED_FOR_NOTES, value=None)]
    # Several agents report 0 for a model whose price they do not know.
    if (cost := trial.usage.get("cost_usd")) and not trial.source_trial_id:
        own.append(Score(name=HARBOR_COST, value=cost))
    rewards = list(_rewards(trial, None, trial.rewards, "", {}))
    return _with_distinct_names({"": own, VERIFIER_PREFIX: rewards})[1:]


def superseded(name: str, annotator: str) -> Score:
    """Stands in for a replaced trial's evaluation, which Phoenix 15 has no way to delete."""
    return Score(name=name, value=None, label="superseded", annotator=annotator)


def withheld(score: Score) -> Score:
    """For a gated job. Phoenix draws the mean of scores, so the value is only a label."""
    if score.name == INFRA_OK or score.value is None:
        return score
    metadata = score.metadata | {WITHHELD_VALUE: score.value}
    return replace(score, value=None, label=f"{score.value:g}", metadata=metadata)


def _rewards(
    trial: Trial, step: str | None, rewards: Rewards, output: str, metadata: Json
) -> Iterator[Score]:
    prefix = f"{step}." if step else ""
    for key, value in rewards.items():
        explanation = output if key == REWARD and output else None
        score = Score(name=prefix + key, value=value, explanation=explanation, metadata=metadata)
        if reason := why_excluded(trial, value, step):
            details = {"value": value, "excluded_because": reason}
            score = replace(score, value=None, label=EXCLUDED, metadata=metadata | details)
        yield score


def _infra_ok(trial: Trial, logs: TrialLogs, harness_metadata: Json) -> Score:
    error, found = error_text(trial.failures), diagnose(trial)
    phases: dict[str, list[Interval | None]] = {
        "trial": [trial.time],
        "environment": [trial.environment_time],
        "agent_setup": [trial.agent_setup_time],
        "agent": [stage.agent_time for stage in trial.stages],
        "verifier": [stage.verifier_time for stage in trial.stages],
    }
    metadata: Json = {
        FORMAT_KEY: FORMAT,
        **harness_metadata,
        "harbor_trial_name": trial.name,
        **logs.reported_usage,
        **diagnosis_metadata(found, flags_of(logs, found.cause)),
    }
    for phase, times in phases.items():
        if any(times):
            metadata[f"{phase}_seconds"] = round(sum(time.seconds for time in times if time), 6)
    if usage := usage_from_trajectory(trial, logs):
        metadata[TRAJECTORY_USAGE] = usage
    if logs.has_trajectory:
        metadata["tool_calls"] = logs.tool_call_count
    return Score(
        name=INFRA_OK,
        value=0.0 if error else 1.0,
        label=found.cause.value,
        explanation=error or explanation(found),
        metadata=metadata,
    )


def _with_distinct_names(groups: dict[str, list[Score]]) -> list[Score]:
    """Earlier groups keep their names. A later score that clashes takes its group's prefix."""
    original = {score.name for group in groups.values() for score in group}
    named: dict[str, Score] = {}
    for prefix, group in groups.items():
        for score in group:
            name = score.name
            while name in named or (name != score.name and name in original):
                name = prefix + name
            named[name] = score if name == score.name else replace(score, name=name)
    return list(named.values())
