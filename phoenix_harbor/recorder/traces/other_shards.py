"""Tells a shard whether its spans are only waiting behind those of the other shards."""

from collections.abc import Collection

from phoenix_harbor.phoenix.client import Phoenix

# Phoenix's queue is first in, first out, and holds about 20,000 spans.
_MOST_SPANS_AHEAD = 25_000


class OtherShards:
    """A count of the spans that arrive in a shard's projects while none of its own do."""

    def __init__(self, phoenix: Phoenix) -> None:
        self._phoenix = phoenix
        self._counts: dict[str, int] = {}  # by project
        self._ahead = 0

    async def spans_since_last_look(self, projects: Collection[str]) -> int:
        """0 once more have been stored than can have been ahead of ours."""
        new = 0
        for project in projects:
            count = await self._phoenix.spans_in_project(project)
            new += max(0, count - self._counts.get(project, count))
            self._counts[project] = count
        self._ahead += new
        return new if self._ahead <= _MOST_SPANS_AHEAD else 0

    async def start_afresh(self, projects: Collection[str]) -> None:
        """Looks now, because the next look may be too late to be the first."""
        self._counts = {one: await self._phoenix.spans_in_project(one) for one in projects}
        self._ahead = 0
