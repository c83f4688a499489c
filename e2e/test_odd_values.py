"""Values that PostgreSQL or JSON cannot hold lose neither a run nor a span."""

import codecs
import json
import math
from types import SimpleNamespace

import pytest

from e2e.support.jobs import Jobs, new_dataset_name
from e2e.support.promise import check_promise, check_trace
from e2e.support.readback import examples, recorded_experiments
from e2e.support.trajectories import answer, said, tool_use, trajectory, user
from phoenix_harbor_fakes.simulator import (
    Crash,
    Finish,
    Scenario,
    Task,
    Trajectory,
    Trial,
    read_trials,
)

pytestmark = pytest.mark.xdist_group("odd-values")

UNSTORABLE = {"nul": "before\x00after", "surrogate": "before\ud83dafter"}
LARGE = "".join(f"line {number} of the log\n" for number in range(200_000))
SCRIPTS = "完成了 · готово · تم · 🎉"


def echoing(text, **of_answer):
    steps = user(text), tool_use("cat", {text[:20]: text[:20]}, text), answer(text, **of_answer)
    return json.dumps(trajectory(*steps)).encode()


def scenario():
    saved_on_windows = codecs.BOM_UTF8 + json.dumps(
        trajectory(user("Go."), answer(SCRIPTS)), indent=1, ensure_ascii=False
    ).replace("\n", "\r\n").encode("utf-8")
    nul = UNSTORABLE["nul"]
    outcomes = {
        "nul": Finish(atif=echoing(nul), verifier_output=nul),
        "surrogate": Finish(atif=echoing(UNSTORABLE["surrogate"])),
        "nul-error": Crash(message=nul),
        "large": Finish(atif=echoing(LARGE)),
        "windows": Finish(atif=saved_on_windows),
        "clash": Finish({"reward": 1, "infra_ok": 0.5}),
        "damaged": Finish(trajectory=Trajectory(damage="truncated")),
    }
    return Scenario(
        tasks=[Task("nul", instruction=nul), *(task for task in outcomes if task != "nul")],
        trials=[Trial(task, [outcome]) for task, outcome in outcomes.items()],
    )


@pytest.fixture(scope="module")
def odd(open_commands, tmp_path_factory, client):
    name = new_dataset_name()
    with open_commands(tmp_path_factory.mktemp("odd")) as commands:
        job = Jobs(commands, name).run(scenario())
        (experiment,) = recorded_experiments(client, name)
        yield SimpleNamespace(
            run=experiment.run,
            trials={trial.task: trial for trial in read_trials(job.folder)},
            examples=examples(client, name),
            warnings=job.command.stderr,
        )


def has_both_ends(text):
    return text.startswith("before") and text.endswith("after")


@pytest.mark.parametrize("task", UNSTORABLE)
def test_the_text_around_an_unstorable_character_is_kept(odd, task):
    run = odd.run(task)

    check_trace(run, odd.trials[task])
    assert run.scores == {"reward": 1, "infra_ok": 1}
    assert has_both_ends(run.output["messages"][0]["content"])
    assert has_both_ends(run.span("cat")["attributes"]["output.value"])


def test_nul_in_an_instruction_a_verifiers_output_and_an_exception(odd):
    assert has_both_ends(odd.examples["nul"]["input"]["instruction"])
    assert has_both_ends(odd.run("nul").evaluations["reward"].result["explanation"].strip())
    assert has_both_ends(odd.run("nul-error").error.removeprefix("RuntimeError: "))
    check_trace(odd.run("nul-error"), odd.trials["nul-error"])


def test_megabytes_of_text_are_stored_whole(odd):
    run = odd.run("large")

    check_trace(run, odd.trials["large"])
    # Compared apart, since pytest would spend minutes on showing how they differ.
    whole = run.output == said(LARGE), run.span("cat")["attributes"]["output.value"] == LARGE
    assert whole == (True, True)


def test_numbers_that_are_huge_or_not_finite(jobs, client, dataset_name):
    counts = {"prompt_tokens": 2**40, "completion_tokens": 1, "cost_usd": math.inf}
    atif = echoing("Done.", metrics=counts, extra={"seed": 2**70, "loss": math.nan})

    job = jobs.run(Scenario(trials=[Trial("a", [Finish(1e300, atif=atif)])]))

    check_promise(client, dataset_name, job.folder)


def test_a_byte_order_mark_other_line_ends_and_other_scripts(odd):
    check_trace(odd.run("windows"), odd.trials["windows"])
    assert odd.run("windows").output == said(SCRIPTS)


def test_a_verifier_key_named_infra_ok_is_kept_beside_ours(odd):
    scores = odd.run("clash").scores

    assert (scores.pop("reward"), scores.pop("infra_ok")) == (1, 1)
    assert [("infra_ok" in name, score) for name, score in scores.items()] == [(True, 0.5)]


def test_a_damaged_trajectory_costs_only_the_trace_and_is_named(odd):
    run = odd.run("damaged")

    assert (run.scores, run.trace_id) == ({"reward": 1, "infra_ok": 1}, None)
    assert odd.trials["damaged"].name in odd.warnings
