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


def task_id(trial):
    """A task that has a version is named `simulated/ID`."""
    return trial.task.removeprefix("simulated/")


def source_trial_id(trial):
    """Of the attempt that a regrade graded again, or that a diff reused."""
    return (trial.raw["config"].get("source_trial") or {}).get("trial_id")


def trial_id_of(run):
    return run.evaluations["infra_ok"].metadata["harbor_trial_id"]


def key_of_run(run):
    """A reused trial has one id in its source's experiment and in the diff's."""
    return trial_id_of(run), run.evaluations["infra_ok"].metadata.get("harbor_source_trial_id")


def key_of_trial(trial):
    return trial.id, source_trial_id(trial)


def check_promise(fake, job):
    groups = [[t for t in job.trials if t.agent == one] for one in {t.agent for t in job.trials}]
    check_experiments(fake, groups)


def check_experiments(fake, groups):
    """Phoenix has an experiment for each group of trials, and nothing else. Returns them."""
    held = {frozenset(map(key_of_run, one.runs)): one for one in fake.experiments}
    wanted = [frozenset(map(key_of_trial, trials)) for trials in groups]
    assert (len(fake.experiments), len(fake.runs)) == (len(groups), sum(map(len, groups)))
    assert held.keys() == set(wanted)
    experiments = [held[ids] for ids in wanted]
    for experiment, trials in zip(experiments, groups, strict=True):
        runs = {key_of_run(run): run for run in experiment.runs}
        for trial in trials:
            run = runs[key_of_trial(trial)]
            assert experiment.metadata["harbor_agent"]["agent_name"] == trial.agent
            assert 1 <= run.repetition_number <= experiment.repetitions
            check_run(fake, run, trial)
    linked = {run.trace_id for run in fake.runs} - {None}
    assert {trace.trace_id for trace in fake.traces} == linked
    return experiments


def check_run(fake, run, trial):
    assert run.example_id == task_id(trial)
    assert {k: v for k, v in run.scores.items() if v is not None} == expected_scores(trial)
    assert (run.error is None) == (run.scores["infra_ok"] == 1)
    if (calls := expected_calls(trial)) is None:
        assert run.trace_id is None
        return
    trace = fake.trace(run.trace_id)
    kinds = [span.kind for span in trace.spans]
    assert [root.metadata["harbor_trial_id"] for root in trace.roots] == [trial.id]
    if source_trial_id(trial):
        assert set(kinds) == {"CHAIN"}
        assert not any(s.tokens(kind) for s in trace.spans for kind in ("prompt", "completion"))
    else:
        assert (kinds.count("LLM"), kinds.count("TOOL")) == calls
    graded = [s for s in trial.raw.get("step_results") or [trial.raw] if s.get("verifier")]
    assert sum(span.name == "harbor.verifier" for span in trace.spans) == len(graded)
