"""How the harnesses of two results differ: in config, in what trials show, and by task."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from phoenix_harbor.analysis.prompt_changes import TASKS, user_prompt_changes
from phoenix_harbor.analysis.results import JobResults
from phoenix_harbor.fingerprint import RECIPE
from phoenix_harbor.fingerprint.diff import Change, could_be_equal, differences
from phoenix_harbor.fingerprint.earlier_recipes import current_spec
from phoenix_harbor.fingerprint.evidence import LITERAL_PROMPT, MODEL, PROMPT, TOOLS, VERSION
from phoenix_harbor.fingerprint.job_evidence import JobEvidence
from phoenix_harbor.fingerprint.paths import AGENT_CODE, is_ignored, value_at
from phoenix_harbor.fingerprint.portable_config import DEFAULTS
from phoenix_harbor.fingerprint.regrading import GRADING
from phoenix_harbor.fingerprint.setup_changes import setup_changes
from phoenix_harbor.fingerprint.spec import DIGEST, UNKNOWN
from phoenix_harbor.fingerprint.steady_text import steadier
from phoenix_harbor.model import lenient
from phoenix_harbor.model.locations import PORT
from phoenix_harbor.model.records import HarnessSetup
from phoenix_harbor.secrets.marks import MASK

_CALL_NO_MODEL = ("oracle", "nop")
_EXTRA_INSTRUCTIONS = ("extra_instructions", "extra_instruction_paths")


@dataclass(frozen=True, slots=True)
class HarnessDiff:
    """What differs between the harnesses of two jobs, and what may."""

    known: bool  # False: one side has no spec that this release can read
    changes: list[Change]
    unknown: list[Change]
    edited_tasks: list[str]  # with the same grader, so no part of the harness
    commits: tuple[str | None, str | None] = (None, None)  # each side's, with its branch
    same_attempts: bool = False  # only the grading can differ

    @property
    def same(self) -> bool | None:
        """True only if every part was seen on both sides."""
        if self.changes:
            return False
        return True if self.known and not self.unknown else None


def harness_diff(a: JobResults, b: JobResults, *, same_attempts: bool = False) -> HarnessDiff:
    """With `same_attempts`, one run of the agent made both, so only the grading can differ."""
    if not (a.setup and b.setup) or max(a.setup.recipe, b.setup.recipe) > RECIPE:
        return HarnessDiff(False, [], [], [])
    if same_attempts:
        found = [one for one in setup_changes(a.setup, b.setup) if one.keys[0] in GRADING]
    else:
        found = [*_config_changes(a, b, a.setup, b.setup), *shown_changes(a, b), *_unseen(a, b)]
    # The pooled jobs of one side disagree on these.
    found += [replace(change, certain=False) for change in (*a.mixed, *b.mixed)]
    edited = []
    for task, (before, after) in _edited_tasks(a, b).items():
        graders = _grader(a, task), _grader(b, task)
        if not all(graders):
            found.append(Change((TASKS, task, "grader_or_input"), before, after))
        elif graders[0] != graders[1]:
            found.append(Change((TASKS, task, "grader"), *graders))
        else:
            edited.append(task)
    found = [one for one in found if not is_ignored(one.keys, a.setup.ignored + b.setup.ignored)]
    return HarnessDiff(
        known=True,
        changes=[change for change in found if change.certain],
        unknown=[change for change in found if not change.certain],
        edited_tasks=edited,
        commits=(_commit(a.setup), _commit(b.setup)),
        same_attempts=same_attempts,
    )


def shown_changes(a: JobResults, b: JobResults) -> Iterator[Change]:
    """The changes that only the trials show."""
    across_recipes = bool(a.setup and b.setup and a.setup.recipe != b.setup.recipe)
    for part in (VERSION, TOOLS, PROMPT):
        for change in _part_changes(a, b, part):
            yield from _unless_only_masked_otherwise(change) if across_recipes else [change]
    # When the configs name different models, that is the change.
    if a.model == b.model or not (a.model and b.model):
        yield from _model_changes(a, b)
    extras = [[value_at(job.spec, (key,)) for key in _EXTRA_INSTRUCTIONS] for job in (a, b)]
    yield from user_prompt_changes(
        a.evidence, b.evidence, _edited_tasks(a, b), instructions_added=extras[0] != extras[1]
    )


def unsteady_parts(job: JobResults) -> list[str]:
    """A prompt may well differ by task. For the rest, it is a sign of an update in mid-job."""
    seen = job.evidence
    return [
        part for part in (VERSION, MODEL, TOOLS) if seen.by_task(part) and not seen.shared(part)
    ]


def _config_changes(
    a: JobResults, b: JobResults, old: HarnessSetup, new: HarnessSetup
) -> Iterator[Change]:
    """A setting on which a job's trials disagree is given as the list of their values."""
    own = {path for job in (a, b) for one in _own_configs(job.evidence) for path in one}
    yield from (change for change in setup_changes(old, new) if change.path not in own)
    for path in sorted(own):
        before, after = _trials_values(a, old, path), _trials_values(b, new, path)
        if before != after:
            sides = (values if len(values) > 1 else values[0] for values in (before, after))
            yield Change(tuple(path.split(".")), next(sides), next(sides))


def _own_configs(evidence: JobEvidence) -> list[dict[str, Any]]:
    """One for each trial that departs from its job's config."""
    return [lenient.mapping(evidence.value(one)) for one in evidence.own_configs.elements()]


def _trials_values(job: JobResults, setup: HarnessSetup, path: str) -> list[Any]:
    values = [own[path] for own in _own_configs(job.evidence) if path in own]
    if len(values) < job.evidence.trials or not values:
        keys = tuple(path.split("."))
        usual = value_at(current_spec(setup), keys)
        values.append(DEFAULTS.get(keys) if usual is None else usual)
    distinct = {json.dumps(value, sort_keys=True): value for value in values}
    return [distinct[text] for text in sorted(distinct)]


def _part_changes(a: JobResults, b: JobResults, part: str) -> Iterator[Change]:
    keys = ("agent", part)
    old, new = a.evidence.shared(part), b.evidence.shared(part)
    if part == PROMPT and _same_words(a, b):
        return
    if old and new:
        if old != new:
            found = differences(a.evidence.value(old), b.evidence.value(new), keys)
            yield from (replace(change, certain=True) for change in found)
    elif a.evidence.by_task(part) and b.evidence.by_task(part):
        yield from _changes_by_task(a, b, part)
    elif any(one and a.evidence.value(one) for one in (old, new)):
        before = a.evidence.value(old) if old else UNKNOWN
        yield Change(keys, before, b.evidence.value(new) if new else UNKNOWN, certain=False)


def _unless_only_masked_otherwise(change: Change) -> list[Change]:
    """Recipe 2 blanks out more of a text than recipe 1 did: further secrets, and ports."""
    before, after = change.before, change.after
    if not (change.certain and isinstance(before, str) and isinstance(after, str)):
        return [change]
    if before.startswith(DIGEST) or after.startswith(DIGEST):
        return [replace(change, certain=False)]
    old, new = before.splitlines(), after.splitlines()
    alike = len(old) == len(new) and all(map(_alike, old, new))
    return [] if alike or steadier(before) == steadier(after) else [change]


def _alike(old: str, new: str) -> bool:
    """A gap stands for one word, so that it cannot hide a real edit."""
    words = old.split(), new.split()
    return len(words[0]) == len(words[1]) and all(
        could_be_equal(*pair, ("<id>", PORT, MASK)) for pair in zip(*words, strict=True)
    )


def _model_changes(a: JobResults, b: JobResults) -> Iterator[Change]:
    old, new = a.evidence.by_task(MODEL), b.evidence.by_task(MODEL)
    if not (old and new):
        return
    # An agent may choose its model by the task, so other tasks say nothing.
    tasks = old.keys() & new.keys()
    before, after = (
        sorted({model for task in tasks or seen for model in seen[task]}) for seen in (old, new)
    )
    if before != after:
        yield Change(("agent", MODEL), ", ".join(before), ", ".join(after))


def _unseen(a: JobResults, b: JobResults) -> Iterator[Change]:
    """What any harness has, and neither the config nor the trials of a side tell."""
    before, after = _model(a), _model(b)
    if UNKNOWN in (before, after):
        yield Change(("agent", MODEL), before, after, certain=False)
    # An agent's own code says more than its version, and is reported if it is unknown.
    if not any(
        job.evidence.by_task(VERSION) or value_at(job.spec, (AGENT_CODE,)) for job in (a, b)
    ):
        yield Change(("agent", VERSION), UNKNOWN, UNKNOWN, certain=False)


def _model(job: JobResults) -> str | None:
    named = ", ".join(sorted(set().union(*job.evidence.by_task(MODEL).values())))
    return named or job.model or (None if job.agent in _CALL_NO_MODEL else UNKNOWN)


def _edited_tasks(a: JobResults, b: JobResults) -> dict[str, tuple[str | None, str | None]]:
    """By task, its two digests."""
    edited = {}
    for task in sorted(a.revisions.keys() & b.revisions.keys()):
        old, new = a.revisions[task], b.revisions[task]
        pairs = ((old.digest, new.digest), (old.checksum, new.checksum))
        before, after = next((pair for pair in pairs if all(pair)), (None, None))
        if before != after:
            edited[task] = before, after
    return edited


def _commit(setup: HarnessSetup) -> str | None:
    branch = f" on {setup.git_branch}" if setup.git_branch else ""
    return setup.git_commit and setup.git_commit[:12] + branch


def _same_words(a: JobResults, b: JobResults) -> bool:
    """A job of one task cannot tell its task's name from a word that the prompt always has."""
    old, new = (one.evidence.shared(LITERAL_PROMPT) for one in (a, b))
    return old is not None and old == new


def _changes_by_task(a: JobResults, b: JobResults, part: str) -> Iterator[Change]:
    old, new = a.evidence.by_task(part), b.evidence.by_task(part)
    # Where a task's own attempts disagree, the text differs on every run and tells nothing.
    tasks = [
        task
        for task in sorted(old.keys() & new.keys())
        if part == VERSION or len(old[task]) == len(new[task]) == 1
    ]
    changed = [task for task in tasks if old[task] != new[task]]
    everywhere = len(changed) == len(tasks) > 1
    for task in changed[:1] if everywhere else changed:
        keys = ("agent", part) if everywhere else (TASKS, task, part)
        before, after = (
            [one.evidence.value(digest) for digest in sorted(seen[task])]
            for one, seen in ((a, old), (b, new))
        )
        if len(before) == len(after) == 1:
            yield from differences(before[0], after[0], keys)
        else:
            yield Change(keys, before, after)


def _grader(job: JobResults, task: str) -> str | None:
    read = job.read_grader
    return job.revisions[task].grader or (read and read(task))
