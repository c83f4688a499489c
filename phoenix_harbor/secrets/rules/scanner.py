"""Runs many rules over a text in one pass.

Each rule has signs: short strings, one of which is in every match. All signs are looked for at
once, and a rule is only asked about the places where one of its own stands. A rule must read a
bounded stretch around a sign that it rejects, so that the time stays linear on any text.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ahocorasick_rs import BytesAhoCorasick, Implementation

from phoenix_harbor.secrets.marks import MASK

_LONGEST_SIGN = 32
# A text is searched in parts, so that one made of nothing but signs takes little memory.
_WINDOW = 1 << 20
_MOST_PASSES = 4
_ESCAPED = re.compile(r"(?<=\\)(?:[bfnrt]|u[0-9a-fA-F]{4})")


class Find(NamedTuple):
    """A stretch of a text that must go, and what stands in its place."""

    start: int
    end: int
    mark: str = MASK


@dataclass(frozen=True, slots=True)
class Rule:
    """One way to recognise a secret. `find` gets the text, and where a sign starts and ends."""

    signs: tuple[str, ...]
    find: Callable[[str, int, int], Iterable[Find]]


class Scanner:
    """A set of rules, ready to run."""

    def __init__(self, rules: Iterable[Rule]) -> None:
        self._rules = list(rules)

    @cached_property
    def _rule_of_sign(self) -> list[int]:
        return [number for number, rule in enumerate(self._rules) for _ in rule.signs]

    @cached_property
    def _search(self) -> Callable[[bytes, bool], list[tuple[int, int, int]]]:
        """Built on first use. A DFA would take four times the memory, to save 1 ns a byte."""
        signs = [one_byte_each(s[:_LONGEST_SIGN]) for rule in self._rules for s in rule.signs]
        automaton = BytesAhoCorasick(signs, implementation=Implementation.ContiguousNFA)
        return automaton.find_matches_as_indexes

    def signs_in(self, view: bytes) -> Iterable[tuple[int, int, int]]:
        """Each sign's number, start and end."""
        return self._search(view, True) if len(view) <= _WINDOW else self._signs_in_parts(view)

    def _signs_in_parts(self, view: bytes) -> Iterator[tuple[int, int, int]]:
        for at in range(0, len(view), _WINDOW):
            for sign, start, end in self._search(view[at : at + _WINDOW + _LONGEST_SIGN], True):
                if start < _WINDOW:
                    yield sign, at + start, at + end

    def finds(self, text: str) -> list[Find]:
        finds: list[Find] = []
        covered: dict[int, int] = {}
        for sign, start, end in self.signs_in(one_byte_each(text)):
            number = self._rule_of_sign[sign]
            if start >= covered.get(number, 0):
                for find in self._rules[number].find(text, start, end):
                    finds.append(find)
                    covered[number] = find.end
        return finds


def one_byte_each(text: str) -> bytes:
    """Bytes are searched faster, and these have the same positions as the text's characters."""
    return text.encode("ascii", "replace")


def without(finder: Callable[[str], list[Find]], text: str) -> str:
    """Looks again after a change, because a mark can uncover the start of another secret."""
    for _ in range(_MOST_PASSES):
        if not (finds := finder(text)):
            break
        parts: list[str] = []
        done = 0
        for start, end, mark in sorted(finds, key=lambda find: (find.start, -find.end)):
            if start >= done:
                parts += text[done:start], mark
            done = max(done, end)
        text = "".join([*parts, text[done:]])
    return text


def rest_of_escape(text: str, position: int) -> int:
    """How many characters there belong to a JSON escape: 1 for the n of `\\n`, and mostly 0."""
    found = _ESCAPED.match(text, position)
    return len(found[0]) if found else 0


def pattern_rule(sign: str, rest: str, mark: str = MASK) -> Rule:
    """`rest` must follow the sign. Its group 1 goes, or else the sign and all of `rest`."""
    pattern = re.escape(sign) + rest

    def find(text: str, start: int, _: int) -> Iterable[Find]:
        # Compiled on first use, since most signs are never seen.
        found = re.compile(pattern, re.ASCII).match(text, start)
        return [Find(*found.span(found.lastindex or 0), mark)] if found else ()

    return Rule((sign,), find)
