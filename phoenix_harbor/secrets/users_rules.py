"""The user's own rules: further names of secret settings, and further patterns."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from phoenix_harbor.secrets.known_values import secrets_in
from phoenix_harbor.secrets.marks import MASK, users_reference
from phoenix_harbor.secrets.rules import named
from phoenix_harbor.secrets.rules.scanner import Find, Scanner, without
from phoenix_harbor.secrets.values import DIGEST, PHOENIX_ID, UUID

# Records are found by their ids, digests and times, so a pattern must spare those.
_OUR_ID = re.compile(rf"{UUID}|{DIGEST}|{PHOENIX_ID}|\d{{4}}-\d\d-\d\dT[\d:.+Z-]+")
# These forms are also those of many keys, so they are spared only under a name that says "id".
_BARE_ID = re.compile(rf"{UUID}|[0-9a-f]{{32,64}}")
_ID_KEY = re.compile(r"(?:^|[_.])id$|Id$|digest|fingerprint|checksum|hash|^t\d+$")  # t0: GraphQL
_FIELD_NAMES = ("repetition_number", "openinference.span.kind", "experimentRunAnnotations", "CODE")
# A table of settings, or the path of one setting.
_SETTINGS = re.compile(r"^(?:env|kwargs)$|\.(?:env|kwargs)\.")


@dataclass(frozen=True)
class UsersRules:
    """The options `secret_settings` and `secret_patterns`."""

    names: tuple[str, ...] = ()
    patterns: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.names or self.patterns)

    def __or__(self, other: Self) -> "UsersRules":
        names, patterns = {*self.names, *other.names}, {*self.patterns, *other.patterns}
        return UsersRules(tuple(sorted(names)), tuple(sorted(patterns)))

    @cached_property
    def _name(self) -> re.Pattern[str]:
        """Case does not count, `-` is the same as `_`, and `*` stands for any part of a name."""
        spelled = (re.sub(r"_|\\-", "[_-]", re.escape(name)) for name in self.names)
        return re.compile("|".join(spelled).replace(r"\*", ".*") or "(?!)", re.IGNORECASE)

    @cached_property
    def _assignments(self) -> Scanner:
        parts = [max(re.split(r"[*_-]", name), key=len) for name in self.names]
        cases = (str, str.lower, str.upper, str.title)
        signs = {case(part) for part in parts if part for case in cases}
        return Scanner([named.rule_for(signs, self._names_a_secret)])

    def _names_a_secret(self, name: Any) -> bool:
        return bool(self._name.fullmatch(str(name).lstrip("-")))

    def finds(self, text: str) -> list[Find]:
        finds = self._assignments.finds(text) if self.names else []
        return finds if _OUR_ID.fullmatch(text) else finds + self._matches(text)

    def _matches(self, text: str) -> list[Find]:
        """Never inside an earlier mask, so that masking twice changes nothing."""
        finds, start = [], 0
        for piece in text.split(MASK) if self.patterns else ():
            for pattern in map(re.compile, self.patterns):
                for found in pattern.finditer(piece):
                    first, last = found.span("secret" if "secret" in pattern.groupindex else 0)
                    if first < last:
                        finds.append(Find(start + first, start + last))
            start += len(piece) + len(MASK)
        return finds

    def secrets_in(self, settings: Any) -> Iterator[str]:
        """The values of the named settings, at any depth."""
        if isinstance(settings, Mapping):
            for name, value in settings.items():
                is_named = self._names_a_secret(name)
                yield from secrets_in(value, secret=True) if is_named else self.secrets_in(value)
        elif self.names and isinstance(settings, list | tuple):
            for item in settings:
                yield from self.secrets_in(item)

    def hidden(self, settings: Any) -> Any:
        """The settings with these secrets in a form that `redacted` and `secrecy` recognise.

        A stored config then needs no options to be read: `db_login` holds `${DB_LOGIN_SECRET}`.
        """
        if not self:
            return settings
        if isinstance(settings, Mapping):
            return {
                name: users_reference(str(name))
                if self._names_a_secret(name) and value not in (None, "")
                else self.hidden(value)
                for name, value in settings.items()
            }
        if isinstance(settings, list):
            return [self.hidden(item) for item in settings]
        return without(self.finds, settings) if type(settings) is str else settings

    def in_structure(self, container: Any) -> Iterator[tuple[Any, Any]]:
        """Each key or place whose value must change, given where it is, with its replacement."""
        for key, value in container.items() if type(container) is dict else enumerate(container):
            clean = value
            if type(key) is str and _SETTINGS.search(key):
                name = key.rpartition(".")[2]
                clean = self.hidden({name: value})[name]
            elif type(value) is str and _BARE_ID.fullmatch(value) and not _ID_KEY.search(str(key)):
                clean = without(self._matches, value)
            if clean != value:
                yield key, clean


def secret_settings_in(stored: Any) -> Iterator[str]:
    """The names that `UsersRules.hidden` was given, as far as a stored config shows them."""
    if isinstance(stored, dict):
        for name, value in stored.items():
            yield from [name] if value == users_reference(name) else secret_settings_in(value)
    elif isinstance(stored, list):
        for item in stored:
            yield from secret_settings_in(item)


def check_pattern(pattern: str) -> None:
    try:
        compiled = re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"it is not a regular expression: {error}") from None
    if word := next((word for word in _FIELD_NAMES if compiled.search(word)), None):
        raise ValueError(f"it also matches ordinary words, such as {word!r}")
