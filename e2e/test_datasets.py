"""How jobs share a dataset."""

from dataclasses import replace
from threading import Barrier

import pytest

from devtools.proxy import Proxy
from e2e.support.commands import pointing_at
from e2e.support.jobs import KILLED
from e2e.support.promise import check_promise
from e2e.support.readback import examples, version_ids
from phoenix_harbor_fakes.simulator import Agent, Dataset, Kill, Scenario, Task


def instructions(client, dataset_name, version_id=None):
    found = examples(client, dataset_name, version_id)
    return {task: example["input"]["instruction"] for task, example in found.items()}


def tasks(**instructions):
    return [Task(name, instruction=text) for name, text in instructions.items()]


def test_only_a_change_makes_a_version_and_experiments_stay_on_theirs(jobs, client, dataset_name):
    before = {"kept": "Same.", "edited": "Old.", "removed": "Gone soon."}
    after = {"kept": "Same.", "edited": "New.", "added": "Just in."}
    monday = Scenario(name="monday", tasks=tasks(**before), concurrency=1)
    killed = jobs.run(replace(monday, interrupt=Kill(nth=2)), exit_code=KILLED)
    later = [jobs.run(Scenario(tasks=tasks(**after))) for _ in range(2)]
    jobs.prepare(monday)

    jobs.resume(killed.folder)

    old, new, same = (check_promise(client, dataset_name, j.folder)[0] for j in [killed, *later])
    assert version_ids(client, dataset_name) == {old.version_id, new.version_id}
    assert same.version_id == new.version_id
    assert instructions(client, dataset_name, old.version_id) == before
    assert instructions(client, dataset_name, new.version_id) == after
    assert instructions(client, dataset_name) == after


@pytest.mark.matrix
def test_a_smoke_run_removes_nothing_and_covers_only_its_task(jobs, client, dataset_name):
    whole = Scenario(tasks=["a", "b", "c", "d"])
    jobs.run(whole)
    before = instructions(client, dataset_name)

    smoke = jobs.run(replace(whole, dataset=Dataset(dataset_name, include=["c"])))

    (experiment,) = check_promise(client, dataset_name, smoke.folder)
    assert ([run.task for run in experiment.runs], experiment.missing_runs) == (["c"], 0)
    assert instructions(client, dataset_name) == before
    assert (sorted(before), len(version_ids(client, dataset_name))) == (["a", "b", "c", "d"], 1)


def test_a_dataset_that_the_user_made_is_refused_untouched(jobs, client, proxy, dataset_name):
    theirs = f"{dataset_name}-by-hand"
    client.datasets.create_dataset(name=theirs, inputs=[{"animal": "heron"}], timeout=60)
    before = examples(client, theirs)

    message = jobs.refusal(Scenario(tasks=["a"]), dataset=theirs, env=pointing_at(proxy))

    assert theirs in message
    assert (proxy.requests.writes, examples(client, theirs)) == ([], before)


def test_agents_that_differ_only_in_an_env_value_get_an_experiment_each(jobs, client, dataset_name):
    agents = [Agent("coder", label=mode, env={"MODE": mode}) for mode in ("fast", "careful")]

    job = jobs.run(Scenario(tasks=["a"], agents=agents, repetitions=2), plugin="arize-phoenix")

    first, second = check_promise(client, dataset_name, job.folder)
    assert first.name != second.name


def test_two_jobs_that_create_one_dataset_together_both_succeed(
    jobs, client, phoenix_container, dataset_name
):
    both_found_no_dataset = Barrier(2, timeout=120)

    def meet_at_the_first_write(proxy):
        def meet(request):
            if request.is_write:
                rule.end()
                both_found_no_dataset.wait()

        rule = proxy.faults.decide(meet)
        return pointing_at(proxy)

    with Proxy(phoenix_container.url) as one, Proxy(phoenix_container.url) as other:
        started = [
            jobs.start(Scenario(tasks=["a", "b"]), env=meet_at_the_first_write(proxy))
            for proxy in (one, other)
        ]
        for job in started:
            job.command.wait()

    assert not both_found_no_dataset.broken
    for job in started:
        (experiment,) = check_promise(client, dataset_name, job.folder)
        assert experiment.missing_runs == 0
    assert sorted(examples(client, dataset_name)) == ["a", "b"]
