"""Add `pytest_plugins = ["phoenix_harbor_fakes.pytest_plugin"]` to a root conftest.py."""

pytest_plugins = [
    "phoenix_harbor_fakes.phoenix.fixtures",
    "phoenix_harbor_fakes.simulator.fixtures",
    "phoenix_harbor_fakes.containers.fixtures",
]
