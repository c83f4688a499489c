"""Small jobs of every shape, drawn from a seeded generator."""

from phoenix_harbor_fakes.simulator import (
    Agent,
    Crash,
    Finish,
    Scenario,
    Task,
    Timeout,
    Trajectory,
    Trial,
)


def random_outcome(draw, task):
    keys = draw.sample(["reward", "style", "speed"], draw.randint(1, 2))
    rewards = {key: draw.randint(0, 100) / 100 for key in keys}
    logs = {"trajectory": draw.choice([None, *(Trajectory(turns=n) for n in (1, 2, 4))])}
    outcome = draw.choice(
        [
            Finish(rewards, **logs),
            Finish(rewards, text="Done.\0", **logs),
            Timeout(rewards, **logs),
            Crash("RuntimeError", **logs),
            Crash("ApiRateLimitError", reward=rewards, **logs),
        ]
    )
    return Finish(rewards, steps={draw.choice(["one", "two"]): outcome}) if task.steps else outcome


def random_scenario(draw, **fields):
    tasks = [
        Task(name, steps=draw.choice([[], [], ["one", "two"]]))
        for name in "ab"[: draw.randint(1, 2)]
    ]
    repetitions = draw.randint(1, 3)
    trials = [
        Trial(
            task.name,
            [random_outcome(draw, task) for _ in range(2)],
            repetition=repetition,
            rerun=[random_outcome(draw, task)],
        )
        for task in tasks
        for repetition in range(1, repetitions + 1)
    ]
    return Scenario(
        tasks=tasks,
        trials=trials,
        repetitions=repetitions,
        agents=[Agent("left"), Agent("right")][: draw.choice([1, 1, 2])],
        max_retries=draw.randint(0, 1),
        concurrency=draw.randint(1, 4),
        seed=draw.getrandbits(16),
        **fields,
    )
