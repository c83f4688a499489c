"""Makes text safe to send or print: no secret, no media bytes, nothing that breaks Phoenix."""

import json
import math
import os
import re
from collections.abc import Iterable
from dataclasses import fields, is_dataclass, replace
from typing import Any, cast
from urllib.parse import quote

from phoenix_harbor.credentials import URL_PASSWORD, secrets_in

# Harbor's own mark, so a file reads the same before and after Harbor scrubs it.
MASK = "[REDACTED]"
MEDIA = "[media omitted]"

# A token starts a word, or follows an escape such as \n in JSON text.
_WORD_START = r"(?:(?<![A-Za-z0-9]{})|(?<=\\[nrt]{}))"
_HAS_DIGIT = r"(?=[\w-]{0,200}\d)"
_TOKENS = {
    "sk-": r"(?:(?:ant|proj|or|svcacct|admin)-|" + _HAS_DIGIT + r"(?=[\w-]{0,16}\w{16}))[\w-]{16,}",
    "sk_": r"(?:live|test)_\w{16,}",
    "gh": r"[pousr]_\w{30,}",
    "github_pat_": r"\w{30,}",
    "glpat-": r"[\w-]{20,}",
    "xox": r"[abeprs]-[\w-]{16,}",
    "xai-": r"\w{40,}",
    "gsk_": r"\w{40,}",
    "hf_": r"[A-Za-z0-9]{30,}",
    "npm_": r"[A-Za-z0-9]{36,}",
    "nvapi-": r"[\w-]{40,}",
    "pypi-AgE": r"[\w-]{40,}",
    "AKIA": r"[A-Z0-9]{16}\b",
    "ASIA": r"[A-Z0-9]{16}\b",
    "AIza": r"[\w-]{35,}",
    "ya29.": r"[\w-]{30,}",
    "eyJ": r"(?<![_-]eyJ)[\w-]{8,}+\.[\w-]{8,}+\.[\w-]{8,}",
}
# How PNG, JPEG, GIF and WebP or WAV files begin in base64.
_MEDIA_STARTS = ("iVBORw0KGgo", "/9j/", "R0lGOD", "UklGR")


def _shape(start: str, rest: str, mark: str) -> tuple[str, re.Pattern[str], str]:
    literal = re.escape(start)
    return start, re.compile(literal + _WORD_START.format(literal, literal) + rest, re.ASCII), mark


# Each pattern runs only on text that holds its first item, which is far quicker to find.
_LONG_SHAPES = (
    *(_shape(start, rest, MASK) for start, rest in _TOKENS.items()),
    *(_shape(start, r"[A-Za-z0-9+/]{60,}=*", MEDIA) for start in _MEDIA_STARTS),
    ("earer ", re.compile(r"(earer )(?=[\w.~+/-]{0,200}\d)[\w.~+/-]{20,}=*"), rf"\1{MASK}"),
)
_OTHER_SHAPES = (
    (
        ";base64,",
        re.compile(r"(data:(?:image|audio|video|application)/[\w.+-]{1,80};base64,)[\w+/]+=*"),
        rf"\1{MEDIA}",
    ),
    ("://", URL_PASSWORD, rf"\1{MASK}"),
    (
        "PRIVATE KEY",
        re.compile(
            r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----(?:[\w\s+/=\\:,]|-(?!--)){40,}+"
            r"(?:-----END [A-Z ]{1,40}-----)?"
        ),
        MASK,
    ),
)
# All that a resume or an ingest learns of a secret from a saved config: its two ends.
_SAVED_BY_HARBOR = re.compile(r"(.{4})\*{4}(.{3})")
_TOKEN_BYTES = bytes(chr(b).isalnum() or chr(b) in "_-+/." for b in range(128)) + bytes(128)
_LONG_WORD = b"\1" * 19
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_LARGEST_INTEGER = 2**63 - 1


class Masker:
    """Masks the given secrets, this host's, and tokens of well-known shapes."""

    def __init__(self, secrets: Iterable[str] = (), *, of_this_host: bool = True) -> None:
        hosts = secrets_in(os.environ) if of_this_host else ()
        values = {storable(secret) for secret in (*secrets, *hosts)}
        spellings = {s for v in values for s in (v, json.dumps(v)[1:-1], quote(v, safe=""))}
        self._secrets = sorted(spellings, key=lambda secret: (-len(secret), secret))
        self._short_shapes = _OTHER_SHAPES + tuple(
            (ends[1], re.compile(rf"{re.escape(ends[1])}\S{{2,300}}?{re.escape(ends[2])}"), MASK)
            for ends in map(_SAVED_BY_HARBOR.fullmatch, sorted(values))
            if ends
        )
        self._all_shapes = _LONG_SHAPES + self._short_shapes

    def __call__[T](self, value: T, seen: dict[str, str] | None = None) -> T:
        """A clean copy of text, a JSON value or a record. `seen` spares work on repeated text."""
        return cast(T, self._clean(value, {} if seen is None else seen))

    def _clean(self, value: Any, seen: dict[str, str]) -> Any:
        kind = type(value)
        if kind is str:
            if (known := seen.get(value)) is None:
                known = seen[value] = self._text(value)
            return known
        if kind is dict:
            return {self._clean(k, seen): self._clean(v, seen) for k, v in value.items()}
        if kind is list or kind is tuple:
            return kind([self._clean(item, seen) for item in value])
        if kind is int:
            return value if abs(value) <= _LARGEST_INTEGER else str(value)
        if kind is float:
            return value if math.isfinite(value) else str(value)
        if is_dataclass(kind):
            parts = {f.name: self._clean(getattr(value, f.name), seen) for f in fields(kind)}
            return replace(value, **parts)
        return value

    def _text(self, text: str) -> str:
        text = storable(text)
        for secret in self._secrets:
            if secret in text:
                text = text.replace(secret, MASK)
        has_long_word = _LONG_WORD in text.encode().translate(_TOKEN_BYTES)
        for sign, pattern, mark in self._all_shapes if has_long_word else self._short_shapes:
            if sign in text:
                text = pattern.sub(mark, text)
        return text


def storable(text: str) -> str:
    """PostgreSQL refuses NUL, and nothing can encode a lone surrogate."""
    return text if text.isascii() and "\0" not in text else _UNSTORABLE.sub("\ufffd", text)
