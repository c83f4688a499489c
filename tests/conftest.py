import os

import pytest

from devtools.real_phoenix import RealPhoenix


@pytest.fixture(autouse=True)
def _no_settings_from_the_developers_shell(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("PHOENIX_", "HARBOR_PHOENIX_", "OTEL_")) and "TELEMETRY" not in name:
            monkeypatch.delenv(name)
    monkeypatch.setenv("PHOENIX_DISCOVER_CONFIG", "false")


@pytest.fixture(scope="session")
def real_phoenix(tmp_path_factory):
    """Phoenix 15, shared by a worker's tests: give each dataset a name of its own."""
    with RealPhoenix(tmp_path_factory.mktemp("phoenix-15")) as server:
        yield server


@pytest.fixture(scope="session")
def newest_phoenix(tmp_path_factory):
    with RealPhoenix(tmp_path_factory.mktemp("phoenix-newest"), "newest") as server:
        yield server
