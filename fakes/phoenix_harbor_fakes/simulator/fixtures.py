from collections.abc import Iterator

import pytest

from phoenix_harbor_fakes.simulator import Simulator


@pytest.fixture
def simulator(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Simulator]:
    """A simulator in a new folder. Jobs that still run when the test ends are killed."""
    with Simulator(tmp_path_factory.mktemp("simulator")) as started:
        yield started
