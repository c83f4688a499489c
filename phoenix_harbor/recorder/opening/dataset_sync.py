"""Gives a job's tasks a dataset version, changing the dataset no more than it must."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum, auto

from phoenix_harbor.errors import BadInput, Conflict, TooLarge
from phoenix_harbor.mapping import examples as mapping
from phoenix_harbor.model.digests import digest
from phoenix_harbor.model.payloads import NO_VERSION, Dataset, DatasetVersion, Example
from phoenix_harbor.model.records import TaskCollection
from phoenix_harbor.output.terminal import Terminal
from phoenix_harbor.output.wording import some
from phoenix_harbor.phoenix.client import Phoenix
from phoenix_harbor.secrets.masker import storable

_VERSIONS_SEARCHED = 20


class Sync(Enum):
    """How far a dataset may follow a job's tasks."""

    MIRROR = auto()  # a live job has the current tasks: add, edit and remove to match
    ADD = auto()  # a finished job may be old: only add what is missing


@dataclass(frozen=True, slots=True, kw_only=True)
class DatasetChange:
    """What a sync is going to do. Working it out writes nothing."""

    dataset: Dataset | None  # None: there is none yet
    version: DatasetVersion  # the job's if nothing is to be sent, else the latest
    to_send: list[Example] = field(default_factory=list)
    to_remove: list[Example] = field(default_factory=list)
    to_put_back: list[Example] = field(default_factory=list)  # once the job has its version


class DatasetSync:
    """Plans and makes the changes to the dataset of one collection of tasks."""

    def __init__(
        self,
        phoenix: Phoenix,
        collection: TaskCollection,
        terminal: Terminal,
        first_request: Callable[[str], str | None],
    ) -> None:
        self._phoenix = phoenix
        self._collection = collection
        self._name = storable(collection.name)
        self._terminal = terminal
        self._first_request = first_request
        self._tasks = {mapping.example_id(task.id): task for task in collection.tasks}
        self.wanted = {key: mapping.example_of(task) for key, task in self._tasks.items()}

    async def plan(self, how: Sync, *, may_write: bool, may_remove_most: bool) -> DatasetChange:
        dataset = await self._phoenix.dataset(self._name)
        latest = await self._latest(dataset) if dataset else NO_VERSION
        if how is Sync.MIRROR and may_write:
            return self._mirroring(dataset, latest, may_remove_most)
        if dataset and how is Sync.ADD and (version := await self._matching(dataset, latest)):
            return DatasetChange(dataset=dataset, version=version)
        missing = [key for key in self.wanted if key not in latest.examples]
        revised = self._revised(latest)
        if may_write:
            return DatasetChange(
                dataset=dataset,
                version=latest,
                to_send=[self._new_example(key) for key in missing + revised],
                to_put_back=[latest.examples[key] for key in revised],
            )
        if lacking := missing + (revised if how is Sync.ADD else []):
            raise BadInput(
                f"sync_dataset is false, but the dataset {self._name!r} lacks {len(lacking)} of "
                f"this job's tasks ({some(lacking)}) as the job has them. "
                "Run once with sync_dataset=true."
            )
        if revised:
            self._terminal.warn(
                f"the dataset {self._name!r} shows another revision of {len(revised)} of this "
                f"job's tasks ({some(revised)}), and is left as it is."
            )
        return DatasetChange(dataset=dataset, version=latest)

    async def apply(self, change: DatasetChange) -> tuple[Dataset, DatasetVersion]:
        """Returns the version that holds the job's tasks."""
        if change.dataset and not (change.to_send or change.to_remove):
            return change.dataset, change.version
        try:
            return await self._send(change)
        finally:
            # An old job's revision must not stay on as the dataset's present one.
            if change.to_put_back:
                await self._phoenix.append(self._name, self._description, change.to_put_back)

    async def split_for(self, dataset: Dataset, version: DatasetVersion) -> str | None:
        """A split of the job's tasks, if the version holds others too."""
        node_ids = sorted(e.node_id for key, e in version.examples.items() if key in self.wanted)
        if len(node_ids) == len(version.examples):
            return None
        # Split names are server-wide, and an example loses its splits when it is deleted.
        unique = digest([dataset.id, dataset.created_at, version.id, node_ids])[:10]
        name = f"harbor-{len(node_ids)}-of-{len(version.examples)}-{unique}"
        await self._phoenix.ensure_split(name, "The tasks that a Harbor job ran.", node_ids)
        return name

    @property
    def _description(self) -> str:
        return mapping.dataset_description(self._collection)

    async def _latest(self, dataset: Dataset) -> DatasetVersion:
        """Refuses a dataset that is not ours to change."""
        latest = await self._phoenix.latest_version(dataset.id)
        if not mapping.made_by_a_harbor_plugin(dataset, list(latest.examples.values())):
            raise Conflict(
                f"Phoenix has a dataset named {dataset.name!r} that no Harbor plugin made, and it "
                "is left untouched. Choose another name with the dataset option."
            )
        return latest

    def _mirroring(
        self, dataset: Dataset | None, latest: DatasetVersion, may_remove_most: bool
    ) -> DatasetChange:
        tasks = [example for example in latest.examples.values() if mapping.is_task(example)]
        removed = [example for example in tasks if self._was_removed(example)]
        if len(removed) > len(tasks) / 2 and not may_remove_most:
            raise Conflict(
                f"This job would remove {len(removed)} of the {len(tasks)} tasks in the dataset "
                f"{self._name!r} ({some([example.id for example in removed])}), and take them "
                "out of their splits. Nothing was changed.\n"
                "If that dataset is another project's, give this job its own: "
                "--plugin-kwarg dataset=NAME\n"
                "If those tasks really are gone, insist: --plugin-kwarg allow_mass_removal=true"
            )
        changed = [wanted for wanted in self.wanted.values() if not self._holds(latest, wanted)]
        return DatasetChange(dataset=dataset, version=latest, to_send=changed, to_remove=removed)

    def _new_example(self, key: str) -> Example:
        task, example = self._tasks[key], self.wanted[key]
        if task.instruction is None and not task.step_instructions:
            return mapping.with_first_request(example, self._first_request(task.id))
        return example

    def _holds(self, version: DatasetVersion, wanted: Example) -> bool:
        stored = version.examples.get(wanted.id)
        return stored is not None and mapping.same_content(stored, self._phoenix.as_sent(wanted))

    def _was_removed(self, example: Example) -> bool:
        if example.id in self.wanted or not self._collection.complete:
            return False
        # Some tasks picked by path say nothing about the rest of the dataset that they came from.
        return not (self._collection.kind == "direct" and example.metadata.get("task_source"))

    async def _matching(self, dataset: Dataset, latest: DatasetVersion) -> DatasetVersion | None:
        """The newest version that holds the tasks as this job ran them."""

        def matches(version: DatasetVersion) -> bool:
            return self._tasks.keys() <= version.examples.keys() and not self._revised(version)

        if matches(latest):
            return latest
        for version_id in (await self._phoenix.version_ids(dataset.id, _VERSIONS_SEARCHED))[1:]:
            if matches(version := await self._phoenix.version(dataset.id, version_id)):
                return version
        return None

    def _revised(self, version: DatasetVersion) -> list[str]:
        return [
            key
            for key, task in self._tasks.items()
            if key in version.examples and not mapping.shows_revision(version.examples[key], task)
        ]

    async def _send(self, change: DatasetChange) -> tuple[Dataset, DatasetVersion]:
        version_id = await self._remove(change) if change.to_remove else None
        if change.to_send and version_id is None:
            version_id = await self._phoenix.append(self._name, self._description, change.to_send)
        dataset = change.dataset or await self._phoenix.dataset(self._name)
        if dataset is None:
            raise Conflict(
                f"The dataset {self._name!r} was deleted or renamed just now. Try again."
            )
        if version_id:
            version = await self._phoenix.version(dataset.id, version_id)
            # On SQLite, a repeated upload can name the version before the one that it made.
            if all(self._holds(version, example) for example in change.to_send):
                return dataset, version
        return dataset, await self._latest(dataset)

    async def _remove(self, change: DatasetChange) -> str | None:
        """Returns the version's id if the same request could also carry the other changes."""
        gone = {example.id: example.node_id for example in change.to_remove}
        self._terminal.say(
            f"Removing {len(gone)} task(s) that this job no longer has from the dataset "
            f"{self._name!r}: {', '.join(gone)}. Earlier experiments keep them."
        )
        kept = {key: e for key, e in change.version.examples.items() if key not in gone}
        kept |= {example.id: example for example in change.to_send}
        with suppress(TooLarge):
            return await self._phoenix.replace_examples(
                self._name, self._description, list(kept.values())
            )
        assert change.dataset is not None
        await self._phoenix.delete_examples(change.dataset.id, list(gone.values()))
        return None
