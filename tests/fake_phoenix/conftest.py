import pytest

from tests.contract.client import Phoenix


@pytest.fixture
def client(fake_phoenix):
    with Phoenix(fake_phoenix.url) as phoenix:
        fake_phoenix.requests.clear()
        yield phoenix
