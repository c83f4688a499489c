"""Several passes of one agent as the plans of a single job."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from uuid import NAMESPACE_OID, uuid5

from phoenix_harbor.config.settings import Settings
from phoenix_harbor.errors import BadInput
from phoenix_harbor.fingerprint.setup_changes import setup_changes
from phoenix_harbor.model import lenient
from phoenix_harbor.model.records import Agent, HarnessSetup, Plan, PlannedTrial, Task
from phoenix_harbor.output.wording import some
from phoenix_harbor.source.tasks.grouping import inferred_name

_NAMES_IN_A_NAME = 3


@dataclass(frozen=True, slots=True)
class Pass:
    """One of the jobs to merge, with a plan for each of its datasets."""

    plans: list[Plan]
    dataset: str | None  # the name of the one that the plugin recorded it in

    @property
    def folder(self) -> Path:
        return self.plans[0].folder

    @property
    def job_id(self) -> str:
        return self.plans[0].job_id

    @property
    def trial_ids(self) -> set[str | None]:
        return {planned.trial_id for plan in self.plans for planned in plan.trials}

    @property
    def agents(self) -> list[Agent]:
        """Those that have a trial."""
        used = {planned.agent_digest for plan in self.plans for planned in plan.trials}
        return [agent for agent in self.plans[0].agents if agent.digest in used]


def without_copies(passes: Sequence[Pass], warn: Callable[[str], None]) -> list[Pass]:
    """Of two copies of a job's folder, the one that has gone further."""
    kept: dict[str, Pass] = {}
    for one in passes:
        twin = kept.setdefault(one.job_id, one)
        if twin is one:
            continue
        lesser, kept[one.job_id] = sorted((one, twin), key=lambda copy: len(copy.trial_ids))
        if not lesser.trial_ids <= kept[one.job_id].trial_ids:
            raise BadInput(
                f"{one.folder} and {twin.folder} are copies of one job that were resumed apart. "
                "Give only one of them."
            )
        warn(f"{lesser.folder} is a copy of {kept[one.job_id].folder} and counts once.")
    return list(kept.values())


def merged_job_id(passes: Sequence[Pass]) -> str:
    """The same jobs give the same id, wherever their folders lie and in whatever order."""
    return str(uuid5(NAMESPACE_OID, " ".join(sorted(one.job_id for one in passes))))


def merged_plans(
    passes: Sequence[Pass], settings: Settings, warn: Callable[[str], None]
) -> list[Plan]:
    """One for each dataset. The oldest pass comes first, and gives the agent and its harness."""
    agent = _sole_agent(passes)
    setup = _sole_harness(passes, settings, warn)
    groups: dict[str | None, list[Plan]] = defaultdict(list)
    for plan in (plan for one in passes for plan in one.plans):
        groups[settings.dataset or plan.collection.tasks[0].source].append(plan)
    if len(groups) > max(len(one.plans) for one in passes):
        names = [source or "direct tasks" for source in groups]
        raise BadInput(
            f"These jobs ran different datasets ({some(names)}). To merge them all the same, "
            "name the dataset for all their tasks with --dataset."
        )
    names = [one.plans[0].job_name for one in passes]
    if len(names) > _NAMES_IN_A_NAME:
        names = [names[0], f"{len(names) - 1} more"]
    merged = []
    for plans in groups.values():
        tasks, trials = _tasks(plans), _trials(plans)
        if not trials:
            continue
        recorded_in = _dataset_so_far(passes) if len(groups) == 1 else None
        name = settings.dataset or recorded_in or inferred_name(tasks)
        merged.append(
            replace(
                plans[0],
                job_id=merged_job_id(passes),
                job_name=" + ".join(names),
                collection=replace(plans[0].collection, name=name, tasks=tuple(tasks)),
                agents=(agent,),
                setups={agent.digest: setup},
                trials=tuple(replace(planned, agent_digest=agent.digest) for planned in trials),
                repetitions=_repetitions(plans, trials),
                has_every_trial=all(plan.has_every_trial for plan in plans),
                is_whole_job=len(groups) == 1,
            )
        )
    return merged


def _dataset_so_far(passes: Sequence[Pass]) -> str | None:
    """A name that a user chose. An inferred one may fit only one pass's direct tasks."""
    chosen = (one.dataset for one in passes if one.dataset != one.plans[0].collection.name)
    return next(filter(None, chosen), None)


def _sole_agent(passes: Sequence[Pass]) -> Agent:
    where: dict[str, Path] = {}
    for one in passes:
        for agent in one.agents:
            where.setdefault(f"{agent.name} with {agent.model or 'its default model'}", one.folder)
    if len(where) > 1:
        found = some([f"{agent} in {folder}" for agent, folder in where.items()])
        raise BadInput(
            f"An experiment is one agent with one model, and these jobs have {len(where)}: {found}."
            "\nMerge the jobs of each agent and model by themselves, or leave out --merge."
        )
    return passes[0].agents[0]


def _sole_harness(
    passes: Sequence[Pass], settings: Settings, warn: Callable[[str], None]
) -> HarnessSetup:
    setups = [(one.folder, one.plans[0].setups[a.digest]) for one in passes for a in one.agents]
    (first_folder, first), *others = setups
    ignoring = replace(first, ignored=[*first.ignored, *settings.harness_ignore])
    unsure: set[str] = set()
    for folder, setup in others:
        changes = setup_changes(ignoring, setup)
        if certain := [change.path for change in changes if change.certain]:
            raise BadInput(
                f"{first_folder} and {folder} ran different harnesses: {some(certain)}. An "
                "experiment has one.\nIf a difference does not matter, name it with "
                "--harness-ignore. `phoenix-harbor compare` shows each in full."
            )
        unsure.update(change.path for change in changes)
    if unsure:
        warn(f"could not check that these jobs' harnesses agree in: {some(sorted(unsure))}.")
    return first


def _tasks(plans: list[Plan]) -> list[Task]:
    found: dict[str, tuple[Task, Path]] = {}
    for plan in plans:
        for task in plan.collection.tasks:
            known, folder = found.setdefault(task.id, (task, plan.folder))
            hashes = ((known.digest, task.digest), (known.checksum, task.checksum))
            if next((one != other for one, other in hashes if one and other), False):
                raise BadInput(
                    f"{folder} and {plan.folder} ran different revisions of the task {task.id!r}, "
                    "so their trials are no repetitions of each other. Record them apart."
                )
            if known.instruction is None and task.instruction is not None:
                found[task.id] = task, plan.folder
    return [task for task, _ in found.values()]


def _trials(plans: list[Plan]) -> list[PlannedTrial]:
    """A trial that was copied from one job into another counts once."""
    found: dict[str | None, PlannedTrial] = {}
    for planned in (planned for plan in plans for planned in plan.trials):
        found.setdefault(planned.trial_id, planned)
    return list(found.values())


def _repetitions(plans: list[Plan], trials: list[PlannedTrial]) -> int:
    """Planned attempts count too, so that a trial which never finished shows as missing."""
    counted = set(trials)
    attempts: Counter[str] = Counter()
    for plan in plans:
        planned = int(lenient.amount(plan.config.get("n_attempts")) or 1)
        found = Counter(trial.task_id for trial in plan.trials)
        attempts.update({task.id: max(planned, found[task.id]) for task in plan.collection.tasks})
        attempts.subtract(trial.task_id for trial in plan.trials if trial not in counted)
    return max(attempts.values())
