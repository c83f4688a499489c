"""A mistaken scenario gets an error that names the field."""

import re
from pathlib import Path

import pytest

from phoenix_harbor_fakes.simulator import (
    Agent,
    Crash,
    Dataset,
    Finish,
    Kill,
    Scenario,
    Task,
    Trajectory,
    Trial,
)


def with_task(**fields):
    return Scenario(tasks=["a"], **fields)


MISTAKES = {
    "rewrd\n  Unexpected keyword": lambda: Finish(rewrd=1),
    "pass_probability": lambda: Finish(pass_probability=2),
    "error\n": lambda: Crash("RateLimit"),
    "Did you mean ApiRateLimitError?": lambda: Crash("ApiRateLimit"),
    "error: `message`": lambda: Finish(message="oops"),
    "atif: a given file": lambda: Finish(atif={}, text="done"),
    "does not exist": lambda: Finish(atif=Path("no-such-folder")),
    "steps.a: a step has only": lambda: Finish(steps={"a": Crash(phase="setup")}),
    "attempts\n": lambda: Trial("a", []),
    "name\n": lambda: Task("../a"),
    "toml\n": lambda: Task("a", toml="[oops"),
    "files\n": lambda: Task("a", files={"../b": ""}),
    "steps: 'x' is there twice": lambda: Task("a", steps=["x", "x"]),
    "kind: Harbor does not filter": lambda: Dataset(kind="direct", limit=1),
    "images: needs version 1.6": lambda: Trajectory(images=1, version="1.5"),
    "user_turns:": lambda: Trajectory(2, user_turns=3),
    "damage:": lambda: Trajectory(damage="dangling"),
    "tasks: name at least one": lambda: Scenario(),
    "tasks: 'a' is there twice": lambda: Scenario(tasks=["a", "a"]),
    "agents: two are called": lambda: with_task(agents=[Agent(), Agent(model="other")]),
    "agents.1: Harbor cannot tell": lambda: with_task(agents=[Agent(), Agent(label="twin")]),
    "trials.0.agent:": lambda: with_task(trials=[Trial("a", agent="nobody")]),
    "trials.0.repetition:": lambda: with_task(trials=[Trial("a", repetition=2)]),
    "trials.1: an earlier rule": lambda: with_task(trials=[Trial("*"), Trial("a")]),
    "trials.0.attempts.0.steps:": lambda: with_task(
        trials=[Trial("a", [Finish(steps={"x": Finish()})])]
    ),
    "trials.0.when.agent.kwarg.t:": lambda: with_task(trials=[Trial(when={"agent.kwarg.t": 1})]),
    "trials.0.when.timeout_multiplier: the comparisons": lambda: with_task(
        trials=[Trial(when={"timeout_multiplier": {"under": 1}})]
    ),
    "interrupt.task:": lambda: with_task(interrupt=Kill("b")),
    "finish_order.0.task:": lambda: with_task(finish_order=["b"]),
    "concurrency:": lambda: with_task(finish_order=["a"], repetitions=2, concurrency=1),
    "config.retry.max_retry:": lambda: with_task(config={"retry": {"max_retry": 1}}),
    "config.timeout_multiplier:": lambda: with_task(config={"timeout_multiplier": "long"}),
    "agents.0.config.timeout:": lambda: with_task(agents=[Agent(config={"timeout": 1})]),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_the_error_names_the_field(simulator, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        simulator.prepare(MISTAKES[message]())

    assert list(simulator.folder.iterdir()) == []


def test_a_misspelt_option_is_refused(simulator):
    with pytest.raises(TypeError, match="Unknown option plugin_kwarg"):
        simulator.run(with_task(), plugin_kwarg={})


def test_a_plugins_name_is_refused_in_process(simulator):
    with pytest.raises(TypeError, match="plugins: 'phoenix' is not an object"):
        simulator.play_sync(with_task(), ["phoenix"])
