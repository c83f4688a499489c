"""Scripted outcomes come out of the real Harbor's files."""

import json
from dataclasses import replace
from datetime import datetime

import pytest

from phoenix_harbor_fakes.simulator import (
    Agent,
    At,
    Crash,
    Finish,
    Scenario,
    Step,
    Task,
    Timeout,
    Trial,
)


@pytest.fixture
def play_one(simulator):
    def play(outcome, task="task", **scenario):
        rules = [Trial("*", [outcome])]
        [trial] = simulator.play_sync(Scenario(tasks=[task], trials=rules, **scenario)).trials
        return trial

    return play


def test_rules_select_by_task_agent_and_repetition(simulator):
    job = simulator.play_sync(
        Scenario(
            agents=[Agent("claude-code"), Agent("os")],
            repetitions=2,
            trials=[
                Trial("a", [Finish(0.1)], agent="os", repetition=2),
                Trial("*", [Finish(0.2)], agent="os"),
                Trial("b", [Finish(0.3)], repetition=1),
            ],
        )
    )

    assert [reward for _, reward in job.rewards()] == [1, 0.2, 1, 0.1, 0.3, 0.2, 1, 0.2]
    assert {trial.agent for trial in job.trials if trial.reward == 0.2} == {"os"}


def test_agents_that_differ_only_in_an_env_value_play_their_own_parts(simulator):
    agents = [Agent(label=mode, env={"MODE": mode}, version=mode) for mode in ("old", "new")]

    job = simulator.play_sync(
        Scenario(agents=agents, trials=[Trial("a", [Finish(0)], agent="new")])
    )

    assert {
        (t.raw["config"]["agent"]["env"]["MODE"], t.raw["agent_info"]["version"], t.reward)
        for t in job.trials
    } == {("old", "old", 1), ("new", "new", 0)}


def test_each_retry_plays_the_next_outcome_and_the_last_repeats(simulator, witness):
    rules = [
        Trial("heals", [Crash("OSError"), Finish(0.5)]),
        Trial("stays-broken", [Crash("OSError"), Crash("ValueError")]),
    ]

    job = simulator.play_sync(Scenario(max_retries=2, repetitions=2, trials=rules), [witness])

    assert len(witness.ended) == 2 * (2 + 3)
    assert sorted((t.task, t.reward, t.exception) for t in job.trials) == [
        *[("heals", 0.5, None)] * 2,
        *[("stays-broken", None, "ValueError")] * 2,
    ]


@pytest.mark.parametrize(
    ("outcome", "rewards", "exception"),
    [
        (Finish({"accuracy": 0.5, "lines": 3}), {"accuracy": 0.5, "lines": 3}, None),
        (Finish({}), {}, None),
        (Finish(None), None, "RewardFileNotFoundError"),
        (Timeout(0.5), {"reward": 0.5}, "AgentTimeoutError"),
        (Crash("SandboxBuildFailedError", phase="environment"), None, "SandboxBuildFailedError"),
        (Crash("AgentSetupTimeoutError", phase="setup"), None, "AgentSetupTimeoutError"),
        (Crash("VerifierTimeoutError", phase="verifier"), None, "VerifierTimeoutError"),
    ],
)
def test_rewards_and_exceptions(play_one, outcome, rewards, exception):
    trial = play_one(outcome)

    assert (trial.rewards, trial.exception) == (rewards, exception)
    assert (trial.raw["agent_execution"] is None) == (outcome.phase in ("environment", "setup"))


@pytest.mark.parametrize(
    ("error", "tolerated"), [("AgentTimeoutError", True), ("ApiRateLimitError", False)]
)
def test_an_error_keeps_its_message_and_is_still_graded(play_one, harbor_minor, error, tolerated):
    trial = play_one(Crash(error, message="429 für dich", reward=1))

    assert (trial.exception, trial.exception_message) == (error, "429 für dich")
    assert (trial.reward, trial.reward_valid) == (1, tolerated or harbor_minor < 25)


def test_harbor_times_out_an_agent_that_works_too_long(play_one):
    trial = play_one(Finish(0.5, duration=600), agents=[Agent(timeout=0.01)])

    assert (trial.exception, trial.reward) == ("AgentTimeoutError", 0.5)


def test_steps_are_stamped_within_the_agents_phase(play_one):
    trial = play_one(Finish(duration=0.02))

    steps = json.loads((trial.folder / "agent/trajectory.json").read_bytes())["steps"]
    phase = trial.raw["agent_execution"]
    stamps = [phase["started_at"], *(step["timestamp"] for step in steps), phase["finished_at"]]
    times = [datetime.fromisoformat(stamp) for stamp in stamps]
    assert times == sorted(set(times))


def test_final_text_and_verifier_output_are_kept_as_given(play_one):
    trial = play_one(Finish(text="done \0 \ud800", verifier_output="3 passed\n"))

    steps = json.loads((trial.folder / "agent/trajectory.json").read_bytes())["steps"]
    assert steps[-1]["message"] == "done \0 \ud800"
    assert (trial.folder / "verifier/test-stdout.txt").read_text() == "3 passed\n"


def test_a_separate_verifier_grades_the_same_try(play_one):
    toml = '[verifier]\nenvironment_mode = "separate"'
    trial = play_one(Finish(0.25), Task("a", toml=toml, files={"tests/Dockerfile": "FROM x\n"}))

    assert (trial.raw["verifier_environment_mode"], trial.reward) == ("separate", 0.25)


@pytest.mark.parametrize(("strategy", "reward"), [(None, 0.75), ("final", 0.5)])
def test_steps_stop_below_min_reward(play_one, strategy, reward):
    steps = ["plan", Step("build", min_reward={"reward": 0.6}), "ship"]

    trial = play_one(
        Finish(steps={"build": Finish(0.5)}), Task("a", steps=steps, reward_strategy=strategy)
    )

    assert [(step.name, step.rewards["reward"]) for step in trial.steps] == [
        ("plan", 1),
        ("build", 0.5),
    ]
    assert trial.reward == reward


def test_a_steps_exception_stays_on_the_step(play_one):
    trial = play_one(
        Finish(steps={"b": Crash("OSError", message="disk")}), Task("t", steps=["a", "b", "c"])
    )

    assert trial.exception is None
    assert [(step.exception, step.exception_message) for step in trial.steps] == [
        (None, None),
        ("OSError", "disk"),
    ]


def test_a_steps_exception_is_retried_where_harbor_does_so(simulator, harbor_minor):
    rule = Trial("t", [Finish(0.25, steps={"b": Crash()}), Finish(0.5)])
    scenario = Scenario(tasks=[Task("t", steps=["a", "b"])], trials=[rule], max_retries=1)

    assert simulator.play_sync(scenario).trial("t").reward == (0.5 if harbor_minor >= 26 else 0.25)


@pytest.mark.parametrize(("resume", "prompts"), [(False, ["two"]), (True, ["one", "two"])])
def test_a_resumed_session_repeats_earlier_steps(play_one, resume, prompts):
    task = Task("t", steps=[Step("a", instruction="one"), Step("b", instruction="two")])

    trial = play_one(Finish(), task, agents=[Agent(resume_trajectory=resume)])

    steps = json.loads((trial.folder / "steps/b/agent/trajectory.json").read_bytes())["steps"]
    assert [step["message"] for step in steps if step["source"] == "user"] == prompts
    usage = trial.raw["step_results"][1]["agent_result"]
    assert usage["n_output_tokens"] == sum(s["metrics"]["completion_tokens"] for s in steps[-3:])


@pytest.mark.parametrize(
    ("when", "matches"),
    [
        ({"agent.kwargs.temperature": {"above": 0.5}, "agent.env.MODE": "fast"}, True),
        ({"agent.kwargs.temperature": {"above": 0.5}, "agent.env.MODE": "slow"}, False),
        ({"agent.override_timeout_sec": {"below": 60}, "timeout_multiplier": {"not": 1}}, True),
        ({"agent.override_timeout_sec": {"below": 30}}, False),
        ({"agent.kwargs.top_p": {"below": 1}}, False),
        ({"agent.kwargs.top_p": None, "verifier.disable": False}, True),
    ],
)
def test_a_rule_can_depend_on_the_harness(simulator, when, matches):
    job = simulator.play_sync(
        Scenario(
            agents=[Agent(kwargs={"temperature": 0.9}, env={"MODE": "fast"}, timeout=30)],
            config={"timeout_multiplier": 2},
            trials=[Trial("a", [Finish(0)], when=when)],
        )
    )

    assert job.trial("a").reward == (0 if matches else 1)


def test_pass_probability_follows_the_seed(simulator):
    rules = [Trial("a", [Finish(pass_probability=0.75)])]
    scenario = Scenario(trials=rules, repetitions=12, trajectory=None)

    def draws(**changes):
        return [reward for _, reward in simulator.play_sync(replace(scenario, **changes)).rewards()]

    first = draws()
    assert 6 < sum(first) < 12
    assert draws() == first
    assert draws(seed=1) != first
    assert draws(vary_by_job=True) != first


def test_trials_finish_in_the_given_order_retries_included(simulator):
    job = simulator.play_sync(
        Scenario(
            tasks=["a", "b"],
            repetitions=2,
            max_retries=1,
            trials=[
                Trial("b", [Crash(), Finish(0.1)], repetition=2),
                Trial("a", [Finish(0.2)], repetition=2),
                Trial("b", [Crash("OSError", phase="environment")]),
            ],
            finish_order=[At("b", repetition=2), At("a", repetition=2), "b", "a"],
        )
    )

    assert [trial.reward for trial in job.trials] == [0.1, 0.2, None, 1]
