"""What clients sent, and what became of it."""

import gzip
import json
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .faults import Fault

DECOMPRESSORS: dict[str, Callable[[bytes], bytes]] = {
    "gzip": gzip.decompress,
    "deflate": zlib.decompress,
}


@dataclass(frozen=True, slots=True, kw_only=True)
class Request:
    method: str
    path: str
    query: str
    is_write: bool  # a GraphQL query is a read, though it is a POST
    headers: Mapping[str, str] = field(repr=False)  # names in lower case
    body: bytes = field(repr=False)  # as sent, so perhaps compressed

    @property
    def content(self) -> bytes:
        """The body, decompressed."""
        decompress = DECOMPRESSORS.get(self.headers.get("content-encoding", ""), bytes)
        return decompress(self.body)

    def json(self) -> Any:
        return json.loads(self.content)

    def matches(self, method: str | None, path: str) -> bool:
        """`path` is a glob, whose `*` also matches slashes."""
        return (method is None or method.upper() == self.method) and fnmatchcase(self.path, path)


@dataclass(frozen=True, slots=True, kw_only=True)
class Exchange(Request):
    """A request that has been dealt with."""

    status: int | None  # None: the connection was dropped
    response_bytes: int
    fault: "Fault | None"
    problem: str | None  # why the server itself answered 500 or 501


class RequestLog(list[Exchange]):
    """Exchanges in the order in which they ended."""

    @property
    def writes(self) -> "RequestLog":
        return RequestLog(each for each in self if each.is_write)

    @property
    def reads(self) -> "RequestLog":
        return RequestLog(each for each in self if not each.is_write)

    @property
    def unimplemented(self) -> "RequestLog":
        return RequestLog(each for each in self if each.status == 501 and each.problem)

    def matching(self, method: str | None = None, path: str = "*") -> "RequestLog":
        return RequestLog(each for each in self if each.matches(method, path))

    @property
    def request_bytes(self) -> int:
        """The size of all request bodies, as sent."""
        return sum(len(each.body) for each in self)

    @property
    def response_bytes(self) -> int:
        return sum(each.response_bytes for each in self)
