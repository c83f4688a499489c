"""How changes of the harness are shown, in JSON and for people."""

import json
from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from phoenix_harbor.analysis.changes import HarnessDiff
from phoenix_harbor.analysis.report.document import Block, Cell, Diff, Table, Tone
from phoenix_harbor.analysis.report.wording import shortened
from phoenix_harbor.analysis.results import listed
from phoenix_harbor.fingerprint.diff import Change, text_diff
from phoenix_harbor.fingerprint.paths import FILE_TABLES
from phoenix_harbor.fingerprint.spec import DIGEST, UNKNOWN
from phoenix_harbor.model import lenient
from phoenix_harbor.model.records import Json

_CONTEXT = 40
_LONGEST_VALUE = 160
_MOST_DIFFS = 10
_MOST_DIFF_LINES = 60
_LONGEST_LINE = 1000
_TONES: dict[str, Tone] = {"-": "bad", "+": "good"}
_GRADED_AGAIN = (
    "The attempts and the graders are the same. If a score moved, its grader is random or depends "
    "on more than its own files."
)
_UNKNOWN = "These are not known on one side or both, so they may or may not have changed:"


def harness_json(diff: HarnessDiff) -> Json:
    return {
        "same_harness": diff.same,
        "changes": [change.to_json() for change in diff.changes],
        "unknown": [change.to_json() for change in diff.unknown],
    }


def harness_blocks(diff: HarnessDiff, sides: Sequence[str]) -> list[Block]:
    """`sides` are the names of the two jobs."""
    if not diff.known:
        return ["Not known."]
    same = _GRADED_AGAIN if diff.same_attempts else "Nothing: these are repeats."
    nothing = same if diff.same else "No known change."
    known = changes_table(diff.changes, sides) or [nothing]
    return [*known, *unknown_blocks(diff.unknown, sides), *_commits(diff, sides)]


def break_blocks(diff: HarnessDiff, sides: Sequence[str]) -> list[Block]:
    """For a place in a history at which the score fell."""
    if not diff.same:
        return ["The suspects:", *harness_blocks(diff, sides)]
    if diff.same_attempts:
        advice = _GRADED_AGAIN
    elif diff.edited_tasks:
        advice = (
            f"The harness is the same, but these tasks were edited: {listed(diff.edited_tasks)}."
        )
    else:
        advice = "The harness is the same, so look outside it: at the model's provider, say."
    return [advice, *_commits(diff, sides)]


def unknown_blocks(unknown: Sequence[Change], sides: Sequence[str]) -> list[Block]:
    return [_UNKNOWN, *changes_table(unknown, sides)] if unknown else []


def changes_table(changes: Sequence[Change], sides: Sequence[str]) -> list[Block]:
    """The table, and then a diff for each file or long text in it."""
    if not changes:
        return []
    rows = [(Cell(change.path, code=True), *_pair(change)) for change in changes]
    # An edited file often shows in the prompt too, and one diff will do.
    names: dict[str, list[str]] = defaultdict(list)
    for name, diff in (diff for change in changes for diff in _diffs(change)):
        names[diff.split("\n", 2)[2]].append(name)
    diffs = [(" and ".join(same), diff) for diff, same in names.items()]
    blocks = shortened(Table(("Setting", *sides), rows))
    for name, diff in diffs[:_MOST_DIFFS]:
        blocks += [f"{name}:", _diff_block(diff)]
    if hidden := len(diffs[_MOST_DIFFS:]):
        blocks.append(f"And {hidden} more text(s), which --json holds.")
    return blocks


def value_cell(value: Any) -> Cell:
    return _excerpt(_spelled(value), 0, 0)


def _commits(diff: HarnessDiff, sides: Sequence[str]) -> list[Block]:
    before, after = (commit or "an unknown commit" for commit in diff.commits)
    return [] if before == after else [f"Git: {sides[0]} ran at {before}, {sides[1]} at {after}."]


def _diffs(change: Change) -> list[tuple[str, str]]:
    """Each has a heading. A text of one line is clear enough in the table."""
    before, after = change.before, change.after
    if change.files:
        return [(file.name, diff) for file in change.files if (diff := file.diff)]
    if isinstance(before, str) and isinstance(after, str) and "\n" in before + after:
        known = before != after and UNKNOWN not in (before, after)
        if known and not (before.startswith(DIGEST) or after.startswith(DIGEST)):
            return [(change.path, text_diff(before, after, change.path))]
    return []


def _diff_block(diff: str) -> Diff:
    lines = diff.splitlines()
    shown = [
        (line[:_LONGEST_LINE] + "…" * (len(line) > _LONGEST_LINE), _TONES.get(line[:1], "plain"))
        for line in lines[:_MOST_DIFF_LINES]
    ]
    if hidden := len(lines[_MOST_DIFF_LINES:]):
        shown.append((f"… and {hidden} more line(s), which --json holds", "plain"))
    return Diff(shown)


def _file_cells(change: Change) -> list[Cell]:
    """Files are shown by name. Their digests would tell a reader nothing."""
    names = [file.name.partition(" → ") for file in change.files]
    before = ", ".join(old for old, _, _ in names)
    after = ", ".join(new or old for old, _, new in names)
    if change.before is None or change.after is None:
        return [Cell(before if value else "(none)") for value in (change.before, change.after)]
    if not change.certain:
        sides = ((before, change.before), (after, change.after))
        return [Cell(name if DIGEST in str(v) else f"{name}, not read") for name, v in sides]
    kept = all(file.diff is not None for file in change.files)
    return [Cell(before), Cell(f"{after}, edited" + ("" if kept else " (text not kept)"))]


def _pair(change: Change) -> list[Cell]:
    """Long texts are cut down to where they differ."""
    if change.files:
        return _file_cells(change)
    if _diffs(change):
        old, new = (len(text.splitlines()) for text in (change.before, change.after))
        return [Cell(f"{old} line(s)"), Cell(f"{new} line(s), edited")]
    if change.keys[0] in FILE_TABLES and not change.keys[1:]:
        tables = (lenient.mapping(change.before), lenient.mapping(change.after))
        return [value_cell(", ".join(files) or UNKNOWN) for files in tables]
    texts = [_spelled(change.before), _spelled(change.after)]
    if not all(" " in text for text in texts) or None in (change.before, change.after):
        return [_excerpt(text, 0, 0) for text in texts]
    words = [text.split(" ") for text in texts]
    head = _common_start(*words)
    tail = _common_start(*(side[len(head) :][::-1] for side in words))
    start, end = (sum(len(word) + 1 for word in part) for part in (head, tail))
    return [_excerpt(text, start, max(start, len(text) - end)) for text in texts]


def _common_start(first: list[str], second: list[str]) -> list[str]:
    pairs = zip(first, second, strict=False)
    return [word for word, _ in takewhile(lambda pair: pair[0] == pair[1], pairs)]


def _spelled(value: Any) -> str:
    if value is None:
        return "(not set)"
    text = (
        value if isinstance(value, str) and value.strip() else json.dumps(value, ensure_ascii=False)
    )
    return text.replace("\n", " ↵ ")


def _excerpt(text: str, start: int, end: int) -> Cell:
    cut = max(0, start - _CONTEXT) if len(text) > _LONGEST_VALUE else 0
    shown = ("…" if cut else "") + text[cut : cut + _LONGEST_VALUE]
    shift = bool(cut) - cut
    marked = min(start + shift, len(shown)), min(end + shift, len(shown))
    return Cell(shown + ("…" if cut + _LONGEST_VALUE < len(text) else ""), code=True, marked=marked)
