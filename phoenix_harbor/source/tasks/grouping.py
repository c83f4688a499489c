"""Which dataset a group of tasks belongs to."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path, PurePath

from phoenix_harbor.errors import BadInput
from phoenix_harbor.model import lenient
from phoenix_harbor.model.digests import digest
from phoenix_harbor.model.records import Json, Plan, Task


def inferred_name(tasks: Sequence[Task]) -> str:
    """Trimmed, as the `dataset` option is, which a resume goes by."""
    if source := (tasks[0].source or "").strip():
        return source
    if len(tasks) == 1:
        return f"harbor-task/{tasks[0].name}".strip()
    ids = sorted(task.id for task in tasks)
    return f"harbor-tasks/{ids[0]}-and-{len(ids) - 1}-more-{digest(ids)[:6]}"


def source_of_dataset(name: str) -> str | None:
    """The reverse of `inferred_name`: None for direct tasks."""
    return None if name.startswith(("harbor-task/", "harbor-tasks/")) else name


def configured_source(dataset: Json) -> str:
    """The source of the tasks that an entry of a config's `datasets` gives."""
    return str(dataset.get("name") or Path(str(dataset.get("path"))).expanduser().resolve().name)


def configured_sources(job_config: Json) -> list[str | None]:
    datasets = lenient.mappings(job_config.get("datasets"))
    return [*map(configured_source, datasets), *[None] * bool(job_config.get("tasks"))]


def kind_of(source: str | None, job_config: Json) -> str:
    if source is None:
        return "direct"
    datasets = lenient.mappings(job_config.get("datasets"))
    named = [d for d in datasets if source in (d.get("name"), PurePath(str(d.get("path"))).name)]
    dataset = (named or datasets or [{}])[0]
    if dataset.get("repo"):
        return "repository"
    if dataset.get("path"):
        return "local"
    if name := dataset.get("name"):
        return "package" if "/" in name else "registry"
    return "unknown"


def arranged(plans: list[Plan], given: str | None, recorded_as: Sequence[str]) -> list[Plan]:
    """Takes a plan for each of a job's sources, and gives one for each dataset in Phoenix.

    `given` is the `dataset` option, under which all sources share one dataset. `recorded_as` has
    the names of the datasets in which Phoenix has the job already, and that arrangement stands.
    """
    if len(plans) == 1 or given in recorded_as:
        apart = False
    elif recorded_as:
        apart = any(plan.collection.name in recorded_as for plan in plans)
    else:
        apart = given is None
    if apart:
        empty = tuple(plan for plan in plans if not plan.trials)
        return [replace(plan, is_whole_job=False, not_begun=empty) for plan in plans if plan.trials]
    whole = _merged(plans, given or plans[0].collection.name)
    return [whole] if whole.trials else []


def _merged(plans: list[Plan], name: str) -> Plan:
    first = plans[0]
    tasks = tuple(task for plan in plans for task in plan.collection.tasks)
    require_distinct(task.id for task in tasks)
    # No single source is the whole of such a dataset, so nothing is ever removed from it.
    complete = first.collection.complete and len(plans) == 1
    return replace(
        first,
        collection=replace(first.collection, name=name, tasks=tasks, complete=complete),
        trials=tuple(trial for plan in plans for trial in plan.trials),
        repetitions=max(plan.repetitions for plan in plans),
        secrets=frozenset().union(*(plan.secrets for plan in plans)),
    )


def require_distinct(task_ids: Iterable[str]) -> None:
    if repeated := [task_id for task_id, uses in Counter(task_ids).items() if uses > 1]:
        raise BadInput(
            f"Several tasks have the id {repeated[0]!r}, and each example needs its own. "
            "Rename one task's folder, or record them in separate datasets."
        )
