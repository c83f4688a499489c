"""Reads a trial's span files, and joins the lines that tell of one span."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from phoenix_harbor.trajectories import limits
from phoenix_harbor.trajectories.allowance import Allowance
from phoenix_harbor.trajectories.limits import BadReference, Unreadable
from phoenix_harbor.trajectories.otel import FOLDER
from phoenix_harbor.trajectories.otel.wire import Record, SpanKey, records_of
from phoenix_harbor.trajectories.untrusted_files import resolve_inside
from phoenix_harbor.trajectories.untrusted_json import parse_json

_MOST_BAD_LINES = 1_000
_LINES = re.compile(rb"\S.*")


class SpanLoader:
    """The reader of one trial's span files. What is readable is kept."""

    def __init__(self, trial_folder: str, allowance: Allowance) -> None:
        self.warnings: list[str] = []
        self._trial_folder = trial_folder
        self._allowance = allowance
        self._of_earlier_steps: set[tuple[SpanKey, datetime | None]] = set()

    def load(self, agent_folder: str) -> list[Record]:
        spans: dict[SpanKey, Record] = {}
        folder = f"{agent_folder}/{FOLDER}"
        for name in self._file_names(folder) if os.path.lexists(folder) else ():
            try:
                path = resolve_inside(self._trial_folder, f"{folder}/{name}")
                self._add(spans, self._records(name, self._allowance.read(path)))
            except (Unreadable, BadReference) as problem:
                self.warnings.append(f"spans of {FOLDER}/{name} are left out ({problem})")
        # With `resume_trajectory`, each step of a task has the files of the step before.
        own = [
            span for span in spans.values() if (span.key, span.start) not in self._of_earlier_steps
        ]
        self._of_earlier_steps.update((span.key, span.start) for span in own)
        return own

    def _file_names(self, folder: str) -> list[str]:
        try:
            files = Path(resolve_inside(self._trial_folder, folder)).glob("*.jsonl")
            # `._name` is what macOS adds to an archive.
            names = sorted(file.name for file in files if not file.name.startswith("._"))
        except (OSError, Unreadable, BadReference) as problem:
            self.warnings.append(f"the agent's own spans are left out ({problem})")
            return []
        return names[: limits.MAX_FILES + 1]  # one too many, for the warning

    def _records(self, name: str, content: bytes) -> Iterator[Record]:
        bad_lines, first = 0, ""
        for line in _LINES.finditer(content):
            try:
                yield from records_of(parse_json(line[0]), name)
            except ValueError as error:
                # A process that is killed, or still writing, leaves its last line torn.
                if line.end() == len(content) and _is_unfinished(line[0]):
                    break
                bad_lines += 1
                first = first or f"line {content.count(b'\n', 0, line.start()) + 1}: {error}"
                if bad_lines == _MOST_BAD_LINES:
                    raise Unreadable(f"it is not OTLP JSON; {first}") from None
        if bad_lines:
            self.warnings.append(
                f"{bad_lines} line(s) of {FOLDER}/{name} are not OTLP JSON with one export request "
                f"a line, and are left out ({first})"
            )

    def _add(self, spans: dict[SpanKey, Record], records: Iterator[Record]) -> None:
        clashes = 0
        for record in records:
            key = record.key if record.key[1] else (record.key[0], f"without an id {len(spans)}")
            known = spans.get(key)
            # Only the line that ends an open span is free, or repeats could go on without limit.
            if not (known and record.end and not known.end):
                self._allowance.add_steps(1, "spans")
            if not known:
                spans[key] = replace(record, key=key)
            elif known.start and record.start and known.start != record.start:
                clashes += 1
            elif not known.end:
                spans[key] = _joined(known, record)
            elif not record.end:
                spans[key] = _joined(record, known)
        if clashes:
            self.warnings.append(f"{clashes} span(s) have the id of another, and are left out")


def _is_unfinished(line: bytes) -> bool:
    try:
        parse_json(line)
    except ValueError:
        return line.startswith(b"{")
    return False


def _joined(earlier: Record, later: Record) -> Record:
    return replace(
        later,
        parent=later.parent if later.parent[1] else earlier.parent,
        name=later.name or earlier.name,
        start=later.start or earlier.start,
        attributes=earlier.attributes | later.attributes,
    )
