"""A TCP relay that adds latency and counts bytes. It parses nothing, so it takes little CPU."""

import asyncio
import threading
from contextlib import suppress
from typing import Self
from urllib.parse import urlsplit


class Wire:
    """What a client sends arrives `latency` seconds later. Bandwidth is not limited."""

    def __init__(self, target: str, latency: float) -> None:
        self.sent_bytes = 0
        self._target = urlsplit(target)
        self._latency = latency
        self._loop = asyncio.new_event_loop()

    def __enter__(self) -> Self:
        self._server = self._loop.run_until_complete(asyncio.start_server(self._relay, "127.0.0.1"))
        self.url = f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._loop.call_soon_threadsafe(self._server.close)

    async def _relay(self, client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
        server, to_server = await asyncio.open_connection(self._target.hostname, self._target.port)

        async def answer() -> None:
            with suppress(ConnectionError):
                while chunk := await server.read(2**20):
                    to_client.write(chunk)
            to_client.close()

        answering = asyncio.create_task(answer())
        with suppress(ConnectionError):
            while chunk := await client.read(2**20):
                self.sent_bytes += len(chunk)
                self._loop.call_later(self._latency, to_server.write, chunk)
        self._loop.call_later(self._latency, to_server.close)
        await answering
