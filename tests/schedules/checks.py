"""Where each trial belongs, worked out from Harbor's own files."""

import re
from collections import defaultdict
from dataclasses import replace

from tests.promise import (
    check_experiments,
    key_of_run,
    key_of_trial,
    source_trial_id,
    task_id,
    trial_id_of,
)


def groups_of(trials):
    """The trials of each experiment: one for each source of tasks and each agent."""
    groups = defaultdict(list)
    for trial in trials:
        groups[trial.raw["source"], trial.agent].append(trial)
    return list(groups.values())


def name_pattern(trials):
    """Of the dataset that these trials go to."""
    first, *others = sorted(set(map(task_id, trials)))
    if source := trials[0].raw["source"]:
        return source
    if others:
        return f"harbor-tasks/{first}-and-{len(others)}-more-[0-9a-f]{{6}}"
    return f"harbor-task/{trials[0].task}"


def check_places(schedule, groups):
    """Each group fills an experiment of its own, in the dataset of its tasks' source."""
    fake = schedule.fake
    datasets = {dataset.id: dataset for dataset in fake.datasets}
    for experiment, trials in zip(check_experiments(fake, groups), groups, strict=True):
        dataset = datasets[experiment.dataset_id]
        assert re.fullmatch(name_pattern(trials), schedule.first_name(dataset))
        assert {example.id for example in dataset.examples} == set(map(task_id, trials))
        assert len(trials) == len(experiment.examples) * experiment.repetitions


def as_reused(trial):
    """A diff has no folder for a trial that it reuses, so the source's stands for it."""
    return replace(trial, raw=trial.raw | {"config": {"source_trial": {"trial_id": trial.id}}})


def check_inherited_runs(schedule, trials, originals):
    """`originals` are the source job's runs, as Phoenix had them before the later job."""
    fake = schedule.fake
    runs = {key_of_run(run): run for run in fake.runs}
    by_trial = {trial_id_of(run): run for run in originals}
    for trial in trials:
        run, source = runs[key_of_trial(trial)], source_trial_id(trial)
        original, metadata = by_trial.get(source), run.evaluations["infra_ok"].metadata
        link = metadata.get("source_trace")
        right = (
            original and original.trace_id and f"{fake.url}/redirects/traces/{original.trace_id}"
        )
        source_is_there = (source, None) in runs
        assert metadata.get("reused", False) == (source == trial.id)
        assert metadata["usage_is_inherited"]
        # A source that is deleted halfway leaves the runs after that without a link.
        assert link == right or (link is None and not source_is_there)
        if run.trace_id and source_is_there:
            assert fake.trace(run.trace_id).roots[0].metadata.get("source_trace") == right
        if original:
            assert run.repetition_number == original.repetition_number
