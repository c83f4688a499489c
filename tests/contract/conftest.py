"""The servers that the contract holds for.

Set CONTRACT_PHOENIX_URL to test one running server instead, with CONTRACT_PHOENIX_DATABASE
(`sqlite` or `postgresql`) and CONTRACT_PHOENIX_API_KEY as needed. The tests add data to it.
"""

import os
from secrets import token_hex

import pytest

from phoenix_harbor_fakes.phoenix import FakePhoenix
from tests.contract.client import Phoenix, unique

GIVEN_URL = os.environ.get("CONTRACT_PHOENIX_URL")
FAKES = {
    "fake-15": ("15", "sqlite"),
    "fake-newest": ("newest", "sqlite"),
    "fake-15-postgresql": ("15", "postgresql"),
}
REAL = ["given"] if GIVEN_URL else ["real-15", pytest.param("real-newest", marks=pytest.mark.slow)]


def pytest_collection_modifyitems(config, items):
    if GIVEN_URL:
        own_servers = [item for item in items if "configured_version" in item.fixturenames]
        config.hook.pytest_deselected(items=own_servers)
        items[:] = [item for item in items if item not in own_servers]


def connect(request):
    if request.param == "given":
        database = os.environ.get("CONTRACT_PHOENIX_DATABASE", "sqlite")
        return Phoenix(GIVEN_URL, database, os.environ.get("CONTRACT_PHOENIX_API_KEY"))
    if request.param in FAKES:
        version, database = FAKES[request.param]
        fake = FakePhoenix(version, database=database)
        fake.start()
        request.addfinalizer(fake.stop)
        return Phoenix(fake.url, database)
    fixture = {"real-15": "real_phoenix", "real-newest": "newest_phoenix"}[request.param]
    return Phoenix(request.getfixturevalue(fixture).url)


@pytest.fixture(scope="session", params=REAL if GIVEN_URL else [*FAKES, *REAL])
def phoenix(request):
    """Shared between tests, so each test makes names of its own."""
    with connect(request) as client:
        yield client


@pytest.fixture(scope="session", params=REAL)
def reference(request):
    """The server that the fake is compared with."""
    with connect(request) as client:
        yield client


@pytest.fixture
def setup(phoenix):
    return phoenix.set_up()


@pytest.fixture
def project():
    return unique("project")


@pytest.fixture
def trace_id():
    return token_hex(16)
