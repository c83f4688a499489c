"""What the trials of one experiment show of their harness, taken together."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from phoenix_harbor.fingerprint import FIRST_RECIPE, RECIPE, short_hash
from phoenix_harbor.fingerprint.evidence import (
    LITERAL_PROMPT,
    MODEL,
    NOTHING,
    OWN_CONFIG,
    PARTS,
    PROMPT,
    REQUEST,
    TOOLS,
    USER_PROMPT,
    VERSION,
    TrialEvidence,
    fingerprint_with,
    user_prompt_digest,
)
from phoenix_harbor.fingerprint.spec import DIGEST
from phoenix_harbor.fingerprint.user_prompt import TASK, around_known_frame, shared_text
from phoenix_harbor.model import lenient
from phoenix_harbor.model.records import Json

# Phoenix holds the user messages of this many tasks. A folder is read for no more, so both agree.
SAMPLE_TASKS = 8

type Digests = frozenset[str]


@dataclass(slots=True)
class JobEvidence:
    """The evidence of an experiment's trials, by part and by task."""

    values: dict[str, Any] = field(default_factory=dict)  # by digest
    trials: int = 0
    own_configs: Counter[str] = field(default_factory=Counter)  # trials, by digest
    repeated_tasks: set[str] = field(default_factory=set)  # with a user message in several trials
    # For the first tasks by id: the request, or what is around its instruction.
    messages: dict[str, str] = field(default_factory=dict)
    _by_task: dict[str, dict[str, Digests]] = field(default_factory=lambda: defaultdict(dict))

    def add(self, task_id: str, evidence: TrialEvidence) -> None:
        self.trials += 1
        digests = dict(evidence.digests)
        if PROMPT in digests:
            digests.setdefault(LITERAL_PROMPT, digests[PROMPT])
        if OWN_CONFIG in digests:
            self.own_configs[digests[OWN_CONFIG]] += 1
        if REQUEST in digests and task_id in self._by_task[REQUEST]:
            self.repeated_tasks.add(task_id)
        for part, digest in digests.items():
            self._note(part, task_id, frozenset([digest]))
            if part in evidence.values and part not in (REQUEST, USER_PROMPT):
                self.values[digest] = evidence.values[part]
        if message := evidence.values.get(REQUEST) or evidence.values.get(USER_PROMPT):
            self._sample(task_id, message)
            if (around := digests.get(USER_PROMPT)) and task_id in self.messages:
                exact = evidence.values.get(USER_PROMPT)
                self.values.setdefault(around, exact or around_known_frame(message) or message)

    def merge(self, other: "JobEvidence", names: Mapping[str, str]) -> None:
        """Adds another job's trials. `names` renames any of its tasks."""
        self.values |= other.values
        self.trials += other.trials
        self.own_configs += other.own_configs
        self.repeated_tasks |= {names.get(task, task) for task in other.repeated_tasks}
        for part, seen in other._by_task.items():
            for task, digests in seen.items():
                name = names.get(task, task)
                if part == REQUEST and name in self._by_task[part]:
                    self.repeated_tasks.add(name)
                self._note(part, name, digests)
        for task, message in other.messages.items():
            self._sample(names.get(task, task), message)

    def by_task(self, part: str) -> dict[str, Digests]:
        """A trial that broke off early shows nothing, which does not contradict the others."""
        seen = self._by_task[part]
        if part == USER_PROMPT:
            return seen  # Here it did show a message, with nothing around the instruction.
        shown = {task: found - {NOTHING} for task, found in seen.items() if found != {NOTHING}}
        return shown or seen

    def shared(self, part: str) -> str | None:
        """The digest on which every trial agrees."""
        several_tasks = part == PROMPT and len(self.by_task(part)) > 1
        for candidate in (LITERAL_PROMPT, part) if several_tasks else (part,):
            if len(found := set().union(*self.by_task(candidate).values())) == 1:
                return found.pop()
        return None

    def user_prompt(self) -> str | None:
        """The text around the instruction, which is `TASK` alone if there is none."""
        if digest := self.shared(USER_PROMPT):
            return TASK if digest == NOTHING else str(self.value(digest))
        if any(NOTHING in found for found in self.by_task(USER_PROMPT).values()):
            return None
        messages = [self.messages[task] for task in sorted(self.messages)]
        return shared_text([around_known_frame(message) or message for message in messages])

    def shown(self, part: str) -> Any:
        """The value on which every trial agrees. None: there is none."""
        if part == USER_PROMPT:
            return None if (text := self.user_prompt()) == TASK else text
        digest = self.shared(part)
        return digest if digest is None or part == MODEL else self.value(digest)

    def fingerprint(self, config_fingerprint: str, recipe: int = RECIPE) -> str:
        digests = {part: self.shared(part) for part in (VERSION, TOOLS, PROMPT)}
        if recipe > FIRST_RECIPE:
            digests[MODEL] = self.shared(MODEL)
            digests[USER_PROMPT] = self.shared(USER_PROMPT)
            if not digests[USER_PROMPT] and (text := self.user_prompt()):
                digests[USER_PROMPT] = user_prompt_digest(text)
            if self.own_configs:
                digests[OWN_CONFIG] = short_hash(sorted(self.own_configs))
        return fingerprint_with(config_fingerprint, digests)

    def value(self, digest: str) -> Any:
        """A digest stands in for a text that no run holds."""
        return None if digest == NOTHING else self.values.get(digest, DIGEST + digest)

    def added_to(self, spec: Json) -> Json:
        shown = {part: value for part in PARTS if (value := self.shown(part))}
        return spec | {"agent": lenient.mapping(spec.get("agent")) | shown}

    def _note(self, part: str, task_id: str, digests: Digests) -> None:
        seen = self._by_task[part]
        seen[task_id] = _one_copy(digests.union(seen.get(task_id, ())))

    def _sample(self, task_id: str, message: str) -> None:
        self.messages.setdefault(task_id, message)
        if len(self.messages) > SAMPLE_TASKS:
            del self.messages[max(self.messages)]


@lru_cache(maxsize=32)
def _one_copy(digests: Digests) -> Digests:
    """Most tasks show the same, and a set for each would add up."""
    return digests
