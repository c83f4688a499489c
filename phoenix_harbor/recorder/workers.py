"""Concurrency for the recorder."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context


class Workers[T]:
    """A queue whose workers exist only while there is work.

    `drain` replaces cancelled workers, because on SIGTERM asyncio cancels every task at once.
    """

    def __init__(self, handle: Callable[[T], Awaitable[None]], most: int) -> None:
        self._handle = handle
        self._most = most
        self._waiting: deque[T] = deque()
        self._tasks: set[asyncio.Task[None]] = set()

    @property
    def busy(self) -> bool:
        return bool(self._waiting or self._tasks)

    def put(self, item: T) -> None:
        self._waiting.append(item)
        self._hire()

    def take_waiting(self) -> list[T]:
        waiting = list(self._waiting)
        self._waiting.clear()
        return waiting

    async def drain(self) -> None:
        while self.busy:
            for _ in range(min(self._most, len(self._waiting))):
                self._hire()
            done, _ = await asyncio.wait(self._tasks)
            self._tasks -= done
            for task in done:
                if not task.cancelled() and isinstance(task.exception(), Exception):
                    task.result()

    async def cancel(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _hire(self) -> None:
        if len(self._tasks) < self._most:
            self._tasks.add(asyncio.create_task(self._work()))

    async def _work(self) -> None:
        while self._waiting:
            item = self._waiting.popleft()
            try:
                await self._handle(item)
            except (asyncio.CancelledError, KeyboardInterrupt):
                self._waiting.appendleft(item)
                raise
        self._tasks.discard(asyncio.current_task())


async def all_of[T](calls: Iterable[Awaitable[T]]) -> list[T]:
    """Like `gather`, but lets every call end before it raises the first failure."""
    results: list[T] = []
    for result in await asyncio.gather(*calls, return_exceptions=True):
        if isinstance(result, BaseException):
            raise result
        results.append(result)
    return results


class OffLoop:
    """A way to run slow functions on another thread, one at a time, so Harbor is not held up."""

    def __init__(self) -> None:
        # Always the same thread, because the allocator keeps each thread's freed memory apart.
        self._thread = ThreadPoolExecutor(1)

    async def __call__[*Args, T](self, function: Callable[[*Args], T], *args: *Args) -> T:
        context = copy_context()  # which says where the log goes
        return await asyncio.wrap_future(self._thread.submit(lambda: context.run(function, *args)))

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)
