"""One job with every kind of trial, and all that Phoenix then holds and shows of it."""

import json
import re
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from e2e.support.jobs import Jobs, new_dataset_name
from e2e.support.promise import check_promise
from e2e.support.readback import examples, recorded_experiments
from e2e.support.trajectories import said, write_long_session
from phoenix_harbor_fakes.simulator import (
    Agent,
    Crash,
    Finish,
    Scenario,
    Step,
    Task,
    Timeout,
    Trajectory,
    Trial,
    read_trials,
)

pytestmark = pytest.mark.xdist_group("mapping")

REFERENCE = '[metadata.arize-phoenix]\nreference_output_path = "tests/expected.json"\n'
STEPS = [Step("build", instruction="Build it."), Step("publish", instruction="Publish it.")]
TASKS = [
    Task("mend", instruction="Mend it.", toml=REFERENCE, files={"tests/expected.json": '"Done."'}),
    Task("slow", toml=REFERENCE, files={"tests/expected.json": '{"lines": 3}'}),
    Task("no-sandbox", files={"tests/expected.json": '"Nothing names this file."'}),
    Task("release", steps=STEPS),
    Task("step-fails", steps=STEPS, reward_strategy="final"),
    Task("step-retried", steps=STEPS),
    "retried",
    "throttled",
]
PHASES = {"harbor.environment CHAIN": {}, "harbor.agent_setup CHAIN": {}}
GRADING = {"harbor.verifier CHAIN": {}}
MODEL_CALL = {"gpt-5 LLM": {}}


def scenario(long_session):
    def in_steps(build, publish):
        return Finish(steps={"build": build, "publish": publish})

    mended = Finish({"reward": 0.75, "style": 7}, atif=long_session, verifier_output="3 of 4 pass")
    discarded = in_steps(Finish({"discarded": 1}), Crash("OSError"))
    return Scenario(
        name="nightly",
        agents=[Agent("coder", model="openai/gpt-5"), Agent("planner")],
        tasks=TASKS,
        max_retries=1,
        trajectory=Trajectory(turns=1, model="gpt-5"),
        trials=[
            Trial("mend", [mended]),
            Trial("slow", [Timeout(0.5)]),
            Trial("no-sandbox", [Crash(phase="environment", message="no such image")]),
            Trial("release", [in_steps(Finish(0.5, text="Built."), Finish(1, text="Published."))]),
            Trial("step-fails", [in_steps(Finish(1), Crash("OSError", message="disk full"))]),
            Trial("step-retried", [discarded, in_steps(Finish(0), Finish(0.5))]),
            Trial("retried", [Crash(text="First try."), Finish({"passed": 3}, text="Second try.")]),
            Trial("throttled", [Crash("ApiRateLimitError", reward=0.25)]),
        ],
    )


@pytest.fixture(scope="module")
def nightly(open_commands, tmp_path_factory, client):
    name, folder = new_dataset_name(), tmp_path_factory.mktemp("mapping")
    with open_commands(folder) as commands:
        job = Jobs(commands, name).run(scenario(write_long_session(folder / "session")))
        experiments = {each.name: each for each in recorded_experiments(client, name)}
        yield SimpleNamespace(
            dataset_name=name,
            folder=job.folder,
            printed=job.command.output,
            experiments=experiments,
            coder=experiments["nightly · coder · openai/gpt-5"],
            trials={t.task: t for t in read_trials(job.folder) if t.agent == "coder"},
        )


@pytest.mark.matrix
def test_each_trial_is_a_run_with_harbors_scores_and_its_whole_trace(nightly, client):
    experiments = check_promise(client, nightly.dataset_name, nightly.folder)

    assert [(len(each.runs), each.missing_runs) for each in experiments] == [(len(TASKS), 0)] * 2


@pytest.mark.matrix
def test_each_task_is_an_example(nightly, client):
    found = examples(client, nightly.dataset_name)

    assert found.keys() == nightly.trials.keys()
    assert found["mend"]["input"] == {
        "task_id": "mend",
        "task_name": "mend",
        "instruction": "Mend it.",
    }
    assert found["release"]["input"]["steps"] == [
        {"name": "build", "instruction": "Build it."},
        {"name": "publish", "instruction": "Publish it."},
    ]
    references = {task: example["output"] for task, example in found.items() if example["output"]}
    assert references == {"mend": said("Done."), "slow": {"lines": 3}}


@pytest.mark.matrix
def test_a_trajectory_becomes_a_tree_of_spans(nightly):
    run = nightly.coder.run("mend")

    helper = {"helper AGENT": {"iteration 1 CHAIN": MODEL_CALL}}
    turns = {
        "turn 1 AGENT": {
            "iteration 1 CHAIN": MODEL_CALL | {"grep TOOL": {}},
            "iteration 2 CHAIN": MODEL_CALL,
        },
        "turn 2 AGENT": {
            "compaction 1 CHAIN": {},
            "iteration 3 CHAIN": MODEL_CALL | {"delegate TOOL": helper},
        },
    }
    agents = {
        "coder AGENT": turns,
        "coder (continuation 1) AGENT": {"iteration 1 CHAIN": MODEL_CALL},
    }
    assert run.tree() == {"harbor.trial mend CHAIN": PHASES | agents | GRADING}
    grep = run.span("grep")
    assert json.loads(grep["attributes"]["input.value"]) == {"pattern": "error"}
    assert grep["attributes"]["output.value"] == "io.c:7: error"
    with_llm = [s for s in run.spans if any(key.startswith("llm.") for key in s["attributes"])]
    assert {span["span_kind"] for span in with_llm} == {"LLM"}
    (call,) = (s["attributes"] for s in with_llm if s["parent_id"] == grep["parent_id"])
    expected = {
        "llm.input_messages.0.message.content": "Why does the build fail?",
        "llm.token_count.prompt": 120,
        "llm.token_count.completion": 30,
        "llm.token_count.prompt_details.cache_read": 100,
        "metadata.atif.input_source": "reconstructed",
    }
    assert {key: call.get(key) for key in expected} == expected


@pytest.mark.matrix
def test_a_multi_step_task_has_a_span_and_scores_for_each_step(nightly):
    run = nightly.coder.run("release")

    step = {"coder AGENT": {"iteration 1 CHAIN": MODEL_CALL}} | GRADING
    steps = {"harbor.step 1 build CHAIN": step, "harbor.step 2 publish CHAIN": step}
    assert run.tree() == {"harbor.trial release CHAIN": PHASES | steps}
    assert run.output == said("Published.")
    assert run.scores == {"reward": 0.75, "build.reward": 0.5, "publish.reward": 1, "infra_ok": 1}
    strategies = {
        name: evaluation.metadata.get("multi_step_reward_strategy")
        for name, evaluation in run.evaluations.items()
    }
    assert strategies == dict.fromkeys(run.scores) | {"reward": "mean"}


def test_a_run_holds_the_final_text_and_what_the_verifier_said(nightly):
    run = nightly.coder.run("mend")

    assert run.output == said("**Mended.**")
    assert run.scores == {"reward": 0.75, "style": 7, "infra_ok": 1}
    assert "3 of 4 pass" in run.evaluations["reward"].result["explanation"]


def test_each_trace_is_a_session(nightly, client):
    run = nightly.coder.run("mend")

    session = client.sessions.get(
        session_id=run.span("harbor.trial mend")["attributes"]["session.id"], timeout=60
    )

    assert [trace["trace_id"] for trace in session["traces"]] == [run.trace_id]


def test_an_exception_is_the_runs_error_and_keeps_any_reward(nightly):
    slow, no_sandbox, step = map(nightly.coder.run, ["slow", "no-sandbox", "step-fails"])

    assert slow.scores == {"reward": 0.5, "infra_ok": 0}
    assert (no_sandbox.scores, no_sandbox.trace_id) == ({"infra_ok": 0}, None)
    assert not no_sandbox.output
    assert "no such image" in no_sandbox.error
    assert "disk full" in step.error
    assert (step.scores["build.reward"], step.scores["infra_ok"]) == (1, 0)
    assert step.span("harbor.step 1 build")["status_code"] != "ERROR"
    assert step.span("harbor.step 2 publish")["status_code"] == "ERROR"


def test_a_try_that_harbor_repeats_leaves_nothing(nightly):
    whole, step = map(nightly.coder.run, ["retried", "step-retried"])

    assert (whole.output, whole.error) == (said("Second try."), None)
    assert whole.scores == {"passed": 3, "infra_ok": 1}
    assert step.evaluations.keys() == {"reward", "build.reward", "publish.reward", "infra_ok"}
    assert step.scores == {"reward": 0.25, "build.reward": 0, "publish.reward": 0.5, "infra_ok": 1}
    assert len(nightly.coder.trace_ids) == len(TASKS) - 1


def test_a_reward_that_harbor_marks_invalid_is_visible_and_not_counted(nightly):
    reward = nightly.coder.run("throttled").evaluations["reward"]

    assert not nightly.trials["throttled"].reward_valid
    assert (reward.result["score"], reward.result["label"]) == (None, "excluded")
    assert 0.25 in reward.metadata.values()


def test_the_summary_gives_harbors_numbers(nightly):
    counted = [t.reward for t in nightly.trials.values() if t.reward_valid and t.reward is not None]

    summary = nightly.printed.rpartition(nightly.coder.name)[2].splitlines()[1]

    assert f"reward {sum(counted) / len(counted):.3f}" in summary
    assert f"coverage {len(counted)}/8" in summary
    assert "infra_ok 50%" in summary
    assert "traces stored 7/7" in summary


def test_the_printed_link_shows_the_runs_their_scores_and_a_trace(nightly, page):
    link = re.search(r"http://\S+/datasets/\S+", nightly.printed.partition(nightly.coder.name)[2])

    page.goto(link[0])

    row = page.get_by_role("row").filter(has_text="Mend it.")
    expect(row).to_contain_text("Mended.", timeout=120_000)
    expect(row.get_by_role("button", name="reward 0.75")).to_be_visible(timeout=120_000)
    expect(row.get_by_role("button", name="infra_ok 1.00")).to_be_visible()
    row.get_by_role("button", name="View run trace").click()
    trace = page.get_by_role("dialog")
    for name in ("harbor.trial mend", "grep", "helper", "harbor.verifier"):
        expect(trace.get_by_text(name, exact=True).first).to_be_visible(timeout=120_000)
