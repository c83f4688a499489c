"""Monday's job and Tuesday's: a tool's description, a timeout and a kwarg changed in between."""

from phoenix_harbor_fakes.simulator import Agent, Finish, Scenario, Trajectory, Trial, default_tools

TASKS = [f"task-{number:02}" for number in range(10)]
TOOL = "agent.tools.edit.description"
TIMEOUT = "agent.override_timeout_sec"
KWARG = "agent.kwargs.temperature"
WHEN = {TOOL: {}, TIMEOUT: {TIMEOUT: {"below": 600}}, KWARG: {KWARG: 0.9}}


def scenario(name, agent=None, *, failing=0, when=None, outcome=None, tasks=TASKS, **rest):
    rules = [Trial(task, [outcome or Finish(0)], when=when or {}) for task in tasks[:failing]]
    rest = {"agents": [agent or Agent("coder")], "trajectory": Trajectory(turns=2)} | rest
    return Scenario(name=name, tasks=tasks, trials=rules, **rest)


def monday(name="monday"):
    return scenario(name, Agent("coder", timeout=900))


def tuesday(culprit, name="tuesday"):
    tools = default_tools()
    tools[3]["function"]["description"] = "Overwrite one piece of text in a file."
    agent = Agent("coder", timeout=300, kwargs={"temperature": 0.9}, tools=tools)
    return scenario(name, agent, failing=7, when=WHEN[culprit])
