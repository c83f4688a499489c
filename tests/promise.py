"""The promise: Phoenix holds each final trial exactly once, with its scores and its whole trace."""

import json


def expected_scores(trial):
    """From Harbor's own files."""
    counted = trial.raw.get("reward_valid", True) or not trial.rewards
    rewards = dict(trial.rewards or {})
    for step in trial.steps:
        rewards |= {f"{step.name}.{key}": value for key, value in (step.rewards or {}).items()}
    raised = trial.exception or any(step.exception for step in trial.steps)
    return (rewards if counted else {}) | {"infra_ok": 0 if raised else 1}


def expected_calls(trial):
    """The numbers of model calls and tool calls in the trial's trajectories, or None."""
    files = list(trial.folder.rglob("trajectory.json"))
    steps = [step for file in files for step in json.loads(file.read_text())["steps"]]
    tool_calls = sum(len(step.get("tool_calls") or ()) for step in steps)
    return (sum(step["source"] == "agent" for step in steps), tool_calls) if files else None


def check_promise(fake, job):
    runs = {run.evaluations["infra_ok"].metadata["harbor_trial_id"]: run for run in fake.runs}
    assert len(fake.runs) == len(job.trials)
    assert runs.keys() == {trial.id for trial in job.trials}
    assert len(fake.experiments) == len({trial.agent for trial in job.trials})
    experiments = {experiment.id: experiment for experiment in fake.experiments}
    for trial in job.trials:
        run = runs[trial.id]
        experiment = experiments[run.experiment_id]
        assert run.example_id == trial.task
        assert experiment.metadata["harbor_agent"]["agent_name"] == trial.agent
        assert 1 <= run.repetition_number <= experiment.repetitions
        assert {k: v for k, v in run.scores.items() if v is not None} == expected_scores(trial)
        assert (run.error is None) == (run.scores["infra_ok"] == 1)
        if (calls := expected_calls(trial)) is None:
            assert run.trace_id is None
            continue
        trace = fake.trace(run.trace_id)
        kinds = [span.kind for span in trace.spans]
        assert [root.metadata["harbor_trial_id"] for root in trace.roots] == [trial.id]
        assert (kinds.count("LLM"), kinds.count("TOOL")) == calls
        graded = [s for s in trial.raw.get("step_results") or [trial.raw] if s.get("verifier")]
        assert sum(span.name == "harbor.verifier" for span in trace.spans) == len(graded)
    linked = {run.trace_id for run in fake.runs} - {None}
    assert {trace.trace_id for trace in fake.traces} == linked
