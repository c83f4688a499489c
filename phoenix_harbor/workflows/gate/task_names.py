"""Pairs the tasks of a steered job with those of the results that it is measured against.

Harbor knows a task by its source and id. Results know it by its id, or as `dataset/id` where two
datasets have that id.
"""

from collections import Counter
from collections.abc import Collection

from phoenix_harbor.analysis.results import JobResults
from phoenix_harbor.source.folder.folder_tasks import TaskKey
from phoenix_harbor.source.tasks.grouping import source_of_dataset


def keys_of(results: JobResults) -> dict[str, TaskKey]:
    return {
        task: (source_of_dataset(part.dataset), task.removeprefix(f"{part.dataset}/"))
        for part in results.parts or [results]
        for task in part.tasks
    }


def names_of(keys: Collection[TaskKey], known: JobResults) -> dict[TaskKey, str]:
    """A task keeps the name that it has in `known`, and no namesake takes that name."""
    names = {key: name for name, key in keys_of(known).items()}
    uses = Counter(task for _, task in keys)

    def new_name(source: str | None, task: str) -> str:
        return f"{source or 'direct'}/{task}" if uses[task] > 1 else task

    return {key: names.get(key) or new_name(*key) for key in keys}
