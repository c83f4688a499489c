"""Small jobs of every shape, drawn from a seeded generator."""

from phoenix_harbor_fakes.simulator import (
    Agent,
    Crash,
    Dataset,
    Finish,
    Scenario,
    Task,
    Timeout,
    Trajectory,
    Trial,
)


def random_rewards(draw):
    keys = draw.sample(["reward", "style", "speed"], draw.randint(1, 2))
    return {key: draw.randint(0, 100) / 100 for key in keys}


def random_outcome(draw, task):
    rewards = random_rewards(draw)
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


def random_grading(draw, task):
    """In a regrade, only the verifier runs."""
    graded = Finish(random_rewards(draw))
    return draw.choice([graded, graded, graded, Crash("RuntimeError", phase="verifier")])


def random_rules(draw, tasks, repetitions, outcome=random_outcome):
    """The simulator numbers a task's trials across its datasets, so None takes the rest."""
    return [
        Trial(
            task.name,
            [outcome(draw, task) for _ in range(2)],
            repetition=repetition,
            rerun=[outcome(draw, task)],
        )
        for task in tasks
        for repetition in (*range(1, repetitions + 1), None)
    ]


def random_scenario(draw, names=None, **fields):
    tasks = [
        Task(name, steps=draw.choice([[], [], ["one", "two"]]))
        for name in names or "ab"[: draw.randint(1, 2)]
    ]
    repetitions = draw.randint(1, 2 if names else 3)
    return Scenario(
        tasks=tasks,
        trials=random_rules(draw, tasks, repetitions),
        repetitions=repetitions,
        agents=[Agent("left"), Agent("right")][: draw.choice([1, 1, 2])],
        max_retries=draw.randint(0, 1),
        concurrency=draw.randint(1, 4),
        seed=draw.getrandbits(16),
        **fields,
    )


def random_datasets(draw, *, direct=()):
    """Two datasets that share the task `a`, and the direct tasks named."""
    second = Dataset("second", kind=draw.choice(["local", "registry"]), tasks=["a"])
    more = [second, *[Dataset("picked", kind="direct", tasks=list(direct))] * bool(direct)]
    return random_scenario(draw, "ab", dataset=Dataset("first"), more_datasets=more)


def random_datasets_and_direct_tasks(draw):
    return random_datasets(draw, direct=draw.choice(["a", "b", "ab"]))


def random_datasets_with_no_shared_task(draw):
    more = [Dataset("second", tasks=["b"]), Dataset("picked", kind="direct", tasks=["c"])]
    return random_scenario(draw, "abc", dataset=Dataset("first", tasks=["a"]), more_datasets=more)


def random_direct_tasks(draw):
    return random_scenario(draw, draw.choice(["ab", "abc"]), dataset=Dataset(kind="direct"))


def random_job_of_any_sources(draw):
    kinds = [random_datasets, random_datasets_and_direct_tasks, random_direct_tasks]
    return draw.choice([random_scenario, random_scenario, *kinds])(draw)
