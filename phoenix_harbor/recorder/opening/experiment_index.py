"""Finds a job's experiments in whichever dataset they are."""

import asyncio
from http import HTTPStatus

from phoenix_harbor.errors import Unavailable
from phoenix_harbor.mapping.examples import made_by_a_harbor_plugin
from phoenix_harbor.model.payloads import Experiment
from phoenix_harbor.phoenix.client import Phoenix

JOB_ID = "harbor_job_id"


class ExperimentIndex:
    """Which job each experiment of a server belongs to.

    A dataset's name is no guide: users rename datasets, and forget which name they gave. Phoenix
    cannot search metadata, so the first search lists every experiment. Later ones read only what
    is new.
    """

    def __init__(self, phoenix: Phoenix) -> None:
        self._phoenix = phoenix
        # By dataset id, newest first: each experiment's id, project and job id.
        self._known: dict[str, list[tuple[str, str, object]]] = {}

    async def of_job(self, job_id: str, likely_dataset: str | None = None) -> list[Experiment]:
        """Newest first. If the dataset named `likely_dataset` has some, no other is searched."""
        if likely_dataset and (dataset := await self._phoenix.dataset(likely_dataset)):
            listed = await self._phoenix.experiments(dataset.id)
            if found := [one for one in listed if one.metadata.get(JOB_ID) == job_id]:
                return found
        counts = await self._phoenix.experiment_counts()
        await asyncio.gather(*(self._refresh(*entry) for entry in counts.items()))
        ids = [
            experiment_id
            for dataset_id in counts
            for experiment_id, _, job in self._known[dataset_id]
            if job == job_id
        ]
        # Read again, because the run counts move, and an id may have been given to another.
        current = await asyncio.gather(*map(self._phoenix.experiment, ids))
        return [one for one in current if one and one.metadata.get(JOB_ID) == job_id]

    async def _refresh(self, dataset_id: str, count: int) -> None:
        known = self._known.setdefault(dataset_id, [])
        if count == len(known):
            return
        if known and count > len(known):
            # One more than are new, to see that the list joins the known one.
            newest = await self._list(dataset_id, count - len(known) + 1)
            if newest[-1:] == known[:1]:
                known[:1] = newest
                return
        known[:] = await self._list(dataset_id, None)

    async def _list(self, dataset_id: str, most: int | None) -> list[tuple[str, str, object]]:
        try:
            listed = await self._phoenix.experiments_in_one_try(dataset_id, most)
        except Unavailable as error:
            # One odd experiment makes Phoenix fail to list its dataset for good.
            if error.status == HTTPStatus.INTERNAL_SERVER_ERROR and await self._is_foreign(
                dataset_id
            ):
                return []
            listed = await self._phoenix.experiments(dataset_id, most)
        return [(one.id, one.project, one.metadata.get(JOB_ID)) for one in listed]

    async def _is_foreign(self, dataset_id: str) -> bool:
        """No job is ever recorded in such a dataset."""
        dataset = await self._phoenix.dataset_with_id(dataset_id)
        latest = await self._phoenix.latest_version(dataset_id)
        return not made_by_a_harbor_plugin(dataset, list(latest.examples.values()))
