"""The token shapes of the redact-secret library, which works offline and covers many providers.

Only the masker uses them. They change with the library's version, so no hash may depend on them.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from string import ascii_letters, digits

from phoenix_harbor.secrets.rules.scanner import Find, one_byte_each
from phoenix_harbor.secrets.values import DIGEST, PHOENIX_ID, UUID

# These go by the words around a value, and take source code for secrets. Our own rules do that job.
_NOT_SHAPES = {"generic-token", "bearer-token", "connection-string", "private-key"}
_IN_A_TOKEN = (ascii_letters + digits + "_-+/=.~:|").encode()
SHORTEST = 20
_LONGEST = 4096
_LONGEST_PREFIX = 200
_REST = re.compile(b"[" + re.escape(_IN_A_TOKEN) + b"]*")
_ESCAPE = re.compile(r"(?<=\\)(?:[nrt]|u[0-9a-f]{4})|(?<=%)[0-9A-F]{2}|(?<=[\[;])\d\d?m")
# Paths and dotted names are long too, but a token has a stretch without any punctuation.
_ALPHANUMERIC = bytes(chr(b).isalnum() for b in range(128)) + bytes(128)
_UNLIKE_A_NAME = re.compile(rb"\d|[A-Z]{3}")
_STRETCH = b"\1" * 12
# Every request has these, and the library takes none of them for a token.
_PHOENIX_ID = re.compile(rf"\b{PHOENIX_ID}".encode())
_BARE_ID = re.compile(f"{UUID}|{DIGEST}".encode())


def finds(text: str) -> Iterator[Find]:
    """The library only sees long words, which is several times quicker than the whole text."""
    view = one_byte_each(text)
    stretches = view.translate(_ALPHANUMERIC)
    done = 0
    while (at := stretches.find(_STRETCH, done)) >= 0:
        before = max(done, at - _LONGEST_PREFIX)
        start = before + len(view[before:at].rstrip(_IN_A_TOKEN))
        end = done = rest.end() if (rest := _REST.match(view, at)) else at
        if ours := _PHOENIX_ID.search(view, at, end):
            end, done = ours.span()
        if end == at or end - start < SHORTEST or _BARE_ID.fullmatch(view, start, end):
            continue
        # Nearly every token has a digit or three capitals in a row, and few long names do.
        if _UNLIKE_A_NAME.search(view, start, end):
            if escape := _ESCAPE.match(text, start):
                start = escape.end()
            for first, last in _tokens_in(text[start : min(end, start + _LONGEST)]):
                yield Find(start + first, start + last)


@lru_cache(maxsize=2048)
def _tokens_in(word: str) -> tuple[tuple[int, int], ...]:
    import redact_secret

    found = redact_secret.scan(word)
    return tuple((one.start, one.end) for one in found if one.detector not in _NOT_SHAPES)
