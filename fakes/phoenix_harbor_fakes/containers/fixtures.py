"""The pytest fixture. Docker's libraries load only when a test asks for it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from phoenix_harbor_fakes.containers.server import PhoenixContainer


@pytest.fixture(scope="session")
def phoenix_container() -> Iterator["PhoenixContainer"]:
    """A real Phoenix 15 on PostgreSQL at `.url`. Each xdist worker that asks gets its own."""
    from phoenix_harbor_fakes.containers.engine import ContainerError, require_docker
    from phoenix_harbor_fakes.containers.janitor import janitor
    from phoenix_harbor_fakes.containers.ports import reserved_port
    from phoenix_harbor_fakes.containers.server import launch

    try:
        require_docker()
    except ContainerError as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None
    with reserved_port() as port, janitor() as run:
        yield launch(run, port)
