"""Import paths for scripted agents: `…simulator.agents:NAME` is one whose `name()` is NAME."""

from phoenix_harbor_fakes.simulator.agent import agent_class as _agent_class


def __getattr__(name: str) -> type:
    if name.startswith("_"):
        raise AttributeError(name)
    return _agent_class(name)
