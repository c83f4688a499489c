"""Makes values safe to send or print: no secret, no media bytes, nothing that breaks Phoenix."""

import os
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import fields, is_dataclass, replace
from itertools import accumulate
from typing import Any, cast

from phoenix_harbor.secrets.json_parts import LARGEST_NUMBER, JsonParts
from phoenix_harbor.secrets.known_values import secrets_of_host
from phoenix_harbor.secrets.marks import Beginning, Ending, Unmasked
from phoenix_harbor.secrets.rules import known, library, structures, wrapping
from phoenix_harbor.secrets.rules.commands import COMMANDS
from phoenix_harbor.secrets.rules.named import NAMED
from phoenix_harbor.secrets.rules.scanner import Find, Rule, Scanner, one_byte_each, without
from phoenix_harbor.secrets.rules.shapes import SHAPES
from phoenix_harbor.secrets.users_rules import UsersRules
from phoenix_harbor.secrets.values import SHORTEST_SECRET

_FIXED_RULES = (*SHAPES, NAMED, COMMANDS)
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_MOST_REMEMBERED, _ENTRY_SIZE = 100_000, 100  # in characters


class _Cleaner:
    """Copies text, a JSON value or a record, without what its rules find."""

    def __init__(self, scanner: Scanner) -> None:
        self._scanner = scanner
        # The same keys come in every request, and the same message in several spans.
        self._recent: dict[str, str] = {}
        self._recent_size = 0

    def __call__[T](self, value: T) -> T:
        return cast(T, self._clean(value, {}))

    def _finds(self, text: str) -> list[Find]:
        return self._scanner.finds(text)

    def _by_structure(self, container: Any) -> Iterable[tuple[Any, Any]]:
        return ()

    def _text(self, text: str) -> str:
        recent = self._recent
        if (clean := recent.get(text)) is None:
            if self._recent_size > _MOST_REMEMBERED:
                recent.clear()
                self._recent_size = 0
            clean = recent[text] = without(self._finds, storable(text))
            self._recent_size += len(text) + _ENTRY_SIZE
        return clean

    def _clean(self, value: Any, seen: dict[str, str]) -> Any:
        kind = type(value)
        if kind is str:
            if (clean := seen.get(value)) is None:
                clean = seen[value] = self._text(value)
            return clean
        if kind is dict:
            table = {self._clean(key, seen): self._clean(item, seen) for key, item in value.items()}
            return table | named if (named := dict(self._by_structure(table))) else table
        if kind is list or kind is tuple:
            items = [self._clean(item, seen) for item in value]
            for place, item in list(self._by_structure(items)):
                items[place] = item
            return kind(items)
        if kind is int or kind is float:
            # PostgreSQL spells 1e300 in JSON as an integer, which Phoenix then cannot read back.
            return value if abs(value) <= LARGEST_NUMBER else str(value)
        if kind is Unmasked:
            return value.value
        if kind is Ending or kind is Beginning:
            return kind.cut(self._text(str(value)))
        if value is not None and is_dataclass(kind):
            # A record's own numbers go to columns, not into JSON.
            parts = ((part.name, getattr(value, part.name)) for part in fields(kind))
            return replace(
                value, **{k: self._clean(v, seen) for k, v in parts if type(v) is not float}
            )
        return value


class Masker(_Cleaner):
    """Replaces every secret that it was told, that this host holds, or that a value gives away.

    One is made for each job or command. The exits use it: the Phoenix client and `output`.
    """

    def __init__(self, secrets: Iterable[str] = (), *, of_this_host: bool = True) -> None:
        super().__init__(Scanner(_FIXED_RULES))
        self._known: dict[str, list[Rule]] = {}
        self._users = UsersRules()
        self.learn([*secrets, *(secrets_of_host(os.environ) if of_this_host else ())])

    def learn(self, secrets: Iterable[str]) -> None:
        if new := set(map(storable, secrets)) - self._known.keys() - {""}:
            # Other threads may be masking, so the table is replaced and never edited.
            self._known = self._known | {secret: list(known.rules_for(secret)) for secret in new}
            self._forget()

    def follow(self, rules: UsersRules) -> None:
        """Adds the user's own rules, and the variables of this host that they name."""
        if rules:
            self._users |= rules
            self.learn(rules.secrets_in(os.environ))
            self._forget()

    def _forget(self) -> None:
        """Drops what was worked out with fewer rules."""
        learned = (rule for rules in self._known.values() for rule in rules)
        self._scanner = Scanner([*_FIXED_RULES, *learned])
        self._recent = {}

    def may_change(self, value: Any) -> bool:
        """Never wrongly False, and on many small texts several times quicker than masking."""
        if (parts := JsonParts.of(value)) is None:
            return True
        if any(
            change for one in self._suspect_containers(parts) for change in self._by_structure(one)
        ):
            return True
        texts = parts.texts | parts.keys
        short = [text for text in texts if len(text) < wrapping.COLUMNS and text.isascii()]
        suspects = [*self._suspect_texts(short), *texts.difference(short)]
        return any(self._text(text) != text for text in suspects)

    def _suspect_containers(self, parts: JsonParts) -> Iterator[Any]:
        if self._users:
            yield from (*parts.tables(), *parts.lists)
            return
        if names := set(filter(structures.may_name_a_secret, parts.keys)):
            yield from (table for table in parts.tables() if not names.isdisjoint(table))
        listed = {item for items in parts.lists for item in items if type(item) is str}
        if any(map(structures.may_start_a_secret, listed)):
            yield from parts.lists

    def _suspect_texts(self, texts: list[str]) -> Iterable[str]:
        """Those that have a sign or a token, found in one pass over them all."""
        joined = "\n".join(texts)
        if self._users or "\0" in joined:
            return texts
        ends = list(accumulate(len(text) + 1 for text in texts))
        signs = (start for _, start, _ in self._scanner.signs_in(one_byte_each(joined)))
        places = [*signs, *(find.start for find in library.finds(joined))]
        return {texts[bisect_right(ends, place)] for place in places}

    def _finds(self, text: str) -> list[Find]:
        finds = self._finds_on_one_line(text)
        if len(text) > wrapping.COLUMNS:
            finds += wrapping.finds(text, self._finds_on_one_line)
        return finds

    def _finds_on_one_line(self, text: str) -> list[Find]:
        finds = self._scanner.finds(text) if len(text) >= SHORTEST_SECRET else []
        if len(text) >= library.SHORTEST:
            finds += library.finds(text)
        if self._users:
            finds += self._users.finds(text)
        return finds

    def _by_structure(self, container: Any) -> Iterable[tuple[Any, Any]]:
        named = (structures.in_table if type(container) is dict else structures.in_list)(container)
        return [*named, *self._users.in_structure(container)] if self._users else named


def storable(text: str) -> str:
    """PostgreSQL refuses NUL, and nothing can encode a lone surrogate."""
    if "\0" not in text:
        if text.isascii():
            return text
        with suppress(UnicodeEncodeError):
            text.encode()  # several times quicker than the pattern
            return text
    return _UNSTORABLE.sub("\ufffd", text)


# For hashing: by the fixed shapes alone, so that every host and every library version agrees.
mask_shapes = _Cleaner(Scanner(SHAPES))
