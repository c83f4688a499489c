"""Inside Harbor's process: tell each trial which part it plays, and when."""

import asyncio
import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from harbor.models.trial.config import AgentConfig

from phoenix_harbor_fakes.simulator.backstage import Backstage
from phoenix_harbor_fakes.simulator.gates import until
from phoenix_harbor_fakes.simulator.harness import Settings, holds, leaves, settings_of
from phoenix_harbor_fakes.simulator.job_config import agent_config
from phoenix_harbor_fakes.simulator.outcomes import Finish, Outcome
from phoenix_harbor_fakes.simulator.results import job_id_of
from phoenix_harbor_fakes.simulator.rules import ANY_TASK, Moment, Slot, Trial
from phoenix_harbor_fakes.simulator.scenario import Agent
from phoenix_harbor_fakes.simulator.signals import SIGNALS, send_signal


@dataclass(slots=True, kw_only=True)
class Part:
    """One try of one trial."""

    slot: Slot
    agent: Agent
    outcome: Outcome
    step_names: list[str]
    seed: str
    steps_begun: int = 0

    @property
    def current(self) -> Outcome:
        """The outcome of the step under way; of the whole trial if that step has none."""
        if not (self.step_names and self.steps_begun):
            return self.outcome
        return self.outcome.steps.get(self.step_names[self.steps_begun - 1], self.outcome)

    @property
    def step_seed(self) -> str:
        return f"{self.seed}/{self.steps_begun}"


class Director:
    """One run or resume of one job."""

    def __init__(self, job_folder: Path, task_folder: Path) -> None:
        self.backstage = Backstage.above(task_folder, job_folder)
        self._job_folder = job_folder
        self._job_id = job_id_of(job_folder)
        self.scenario = self.backstage.load_script(job_folder)
        self._interrupt = self.backstage.interrupt(job_folder.name)
        self._arrivals = 0

        self._rules: dict[str, list[tuple[int, Trial]]] = {}
        for position, rule in enumerate(self.scenario.trials):
            self._rules.setdefault(rule.task, []).append((position, rule))
        self._cast = [
            (leaves(AgentConfig(**agent_config(agent)).model_dump(mode="json")), agent)
            for agent in self.scenario.agents
        ]

        earlier = self.backstage.noted_trials(self._job_id)
        self._begun_earlier = set(earlier.values())
        self._finished = {
            slot for name, slot in earlier.items() if (job_folder / name / "result.json").exists()
        }
        self._taken = set(self._finished)
        self._tries = Counter[str]()
        self.parts: dict[str, Part] = {}

    def assign(self, trial_folder: Path, task: str) -> Part:
        """Called as Harbor builds each try, which it does in the order of its plan."""
        name = trial_folder.name
        settings = settings_of(json.loads((trial_folder / "lock.json").read_bytes()))
        agent = self._closest_agent(settings)
        slot = self.parts[name].slot if name in self.parts else self._take_slot(name, task, agent)
        outcomes = self._outcomes(slot, settings)
        try_index = self._tries[name]
        self._tries[name] += 1
        scripted_task = self.scenario.all_tasks.get(task)
        job = self._job_folder.name if self.scenario.vary_by_job else ""
        part = self.parts[name] = Part(
            slot=slot,
            agent=replace(agent, model=settings["agent"]["model_name"]),
            outcome=outcomes[min(try_index, len(outcomes) - 1)],
            step_names=[step.name for step in scripted_task.all_steps] if scripted_task else [],
            seed=json.dumps([self.scenario.seed, job, *slot, try_index]),
        )
        return part

    async def come_to(self, moment: Moment, slot: Slot) -> None:
        if self._interrupts_at(moment, slot):
            await asyncio.Future()  # the signal ends this wait

    async def wait_for_turn(self, slot: Slot) -> None:
        place = self._place_in_order(slot)
        if place is not None:
            ahead = {other for other, its_place in self._places.items() if its_place < place}
            await until(lambda: ahead <= self._finished)

    def _closest_agent(self, settings: Settings) -> Agent:
        """Someone may have edited the config, so the match need not be exact."""
        actual = leaves(settings["agent"])
        path = {leaf for leaf in actual if leaf[0] == "import_path"}
        return min(self._cast, key=lambda one: (not path <= one[0], len(one[0] ^ actual)))[1]

    def _take_slot(self, trial_name: str, task: str, agent: Agent) -> Slot:
        slot = _first_free_slot(task, agent, self._taken)
        self._taken.add(slot)
        self.backstage.note_trial(self._job_id, trial_name, slot)
        # Harbor runs all tries of a trial, and their hooks, in one asyncio task.
        running = asyncio.current_task()
        assert running
        running.add_done_callback(lambda _: self._finish(slot))
        return slot

    def _finish(self, slot: Slot) -> None:
        self._finished.add(slot)
        self._interrupts_at("end", slot)

    def _outcomes(self, slot: Slot, settings: Settings) -> list[Outcome]:
        for _, rule in sorted(self._rules.get(slot.task, []) + self._rules.get(ANY_TASK, [])):
            if rule.covers(slot) and holds(rule.when, settings):
                return rule.rerun if rule.rerun and slot in self._begun_earlier else rule.attempts
        return [Finish()]

    def _interrupts_at(self, moment: Moment, slot: Slot) -> bool:
        interrupt = self._interrupt
        if not (interrupt and interrupt.moment == moment and interrupt.covers(slot)):
            return False
        self._arrivals += 1
        if self._arrivals != interrupt.nth:
            return False
        self.backstage.set_interrupt(self._job_folder.name, None)
        send_signal.get()(SIGNALS[interrupt.signal])
        return True

    def _place_in_order(self, slot: Slot) -> int | None:
        order = self.scenario.finish_order
        return next((place for place, at in enumerate(order) if at.covers(slot)), None)

    @cached_property
    def _places(self) -> dict[Slot, int]:
        """Of the trials that Harbor planned, so that none waits for a task that was filtered."""
        planned: set[Slot] = set()
        for lock in json.loads((self._job_folder / "lock.json").read_bytes())["trials"]:
            agent = self._closest_agent(settings_of(lock))
            planned.add(_first_free_slot(Path(lock["task"]["path"]).name, agent, planned))
        places = ((slot, self._place_in_order(slot)) for slot in planned)
        return {slot: place for slot, place in places if place is not None}


def _first_free_slot(task: str, agent: Agent, taken: set[Slot]) -> Slot:
    slots: Iterable[Slot] = (Slot(task, agent.key, repetition) for repetition in count(1))
    return next(slot for slot in slots if slot not in taken)


# A resume has an event loop of its own, so it gets a new director.
_directors = WeakKeyDictionary[Any, dict[Path, Director]]()


def director_of(job_folder: Path, task_folder: Path) -> Director:
    directors = _directors.setdefault(asyncio.get_running_loop(), {})
    if job_folder not in directors:
        directors[job_folder] = Director(job_folder, task_folder)
    return directors[job_folder]


def part_of(trial_folder: Path) -> Part:
    return _directors[asyncio.get_running_loop()][trial_folder.parent].parts[trial_folder.name]
