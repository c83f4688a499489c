"""The `simulator` fixture."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from phoenix_harbor_fakes.simulator import Simulator


@pytest.fixture
def simulator(tmp_path_factory: pytest.TempPathFactory) -> Iterator["Simulator"]:
    """A simulator in a new folder. Jobs that still run when the test ends are killed."""
    from phoenix_harbor_fakes.simulator import Simulator

    with Simulator(tmp_path_factory.mktemp("simulator")) as started:
        yield started
