"""`python -m phoenix_harbor_fakes.phoenix`: serve the fake until interrupted."""

import argparse
import os
import signal
from threading import Event
from typing import get_args

from .fake import FakePhoenix
from .profile import Database, PhoenixVersion


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m phoenix_harbor_fakes.phoenix",
        description="Serve an in-memory Phoenix for tests. Script it over HTTP under /_fake/.",
    )
    parser.add_argument("--host", default="127.0.0.1", help="default: %(default)s")
    parser.add_argument("--port", type=int, default=6006, help="0 picks a free one; default: 6006")
    parser.add_argument("--version", choices=get_args(PhoenixVersion), default="newest")
    parser.add_argument("--database", choices=get_args(Database), default="sqlite")
    parser.add_argument(
        "--api-key",
        default=os.environ.get("FAKE_PHOENIX_API_KEY") or None,
        help="the bearer token to require; default: $FAKE_PHOENIX_API_KEY, else none",
    )
    parser.add_argument("--prefix", default="", help="a path to serve under, such as /s/team")

    stopping = Event()
    for stop_signal in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop_signal, lambda *_: stopping.set())
    options = parser.parse_args()
    try:
        fake = FakePhoenix(**vars(options))
        fake.start()
    except (OSError, OverflowError, ValueError) as error:
        parser.error(f"cannot serve on {options.host}:{options.port}: {error}")
    print(f"Fake Phoenix {fake.profile.server_version} at {fake.url}", flush=True)
    stopping.wait()
    fake.stop()


if __name__ == "__main__":
    main()
