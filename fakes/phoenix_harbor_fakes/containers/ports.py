"""Host ports that stay ours while nothing listens on them.

Docker would pick a new port at each start of a container, so a URL would not survive a kill.
"""

import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import gettempdir

from filelock import FileLock, Timeout

from phoenix_harbor_fakes.containers.engine import ContainerError

# Below the range from which the system hands out ports unasked.
PORTS = range(26000, 27000)


@contextmanager
def reserved_port() -> Iterator[int]:
    """A free loopback port that no other test run takes until the block ends."""
    locks = Path(gettempdir()) / f"phoenix-harbor-ports-{os.getuid()}"
    for port in PORTS:
        with ExitStack() as held:
            try:
                held.enter_context(FileLock(locks / f"{port}.lock", blocking=False))
                socket.create_server(("127.0.0.1", port)).close()
            except (Timeout, OSError):
                continue
            yield port
            return
    raise ContainerError(f"No port from {PORTS.start} to {PORTS[-1]} is free.")
