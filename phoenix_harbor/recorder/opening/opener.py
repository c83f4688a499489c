"""Finds or creates the dataset version and the experiments that a job's trials go to."""

from __future__ import annotations

import asyncio
import logging
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING

from phoenix_harbor.config.settings import Settings
from phoenix_harbor.errors import Conflict
from phoenix_harbor.mapping import examples, experiments
from phoenix_harbor.model.payloads import Dataset, DatasetVersion, Experiment, StoredRun
from phoenix_harbor.model.records import Agent, Json, Plan
from phoenix_harbor.output.terminal import Terminal
from phoenix_harbor.phoenix.client import Phoenix
from phoenix_harbor.phoenix.links import experiment_link
from phoenix_harbor.recorder.ledger import Ledger, way_out
from phoenix_harbor.recorder.opening.dataset_sync import DatasetChange, DatasetSync, Sync
from phoenix_harbor.recorder.opening.experiment_index import ExperimentIndex
from phoenix_harbor.recorder.opening.first_requests import FirstRequests
from phoenix_harbor.recorder.ownership import Ownership
from phoenix_harbor.recorder.target import ExperimentTarget
from phoenix_harbor.recorder.traces.expiry import TraceExpiry
from phoenix_harbor.recorder.workers import all_of

if TYPE_CHECKING:
    from phoenix_harbor.recorder.sharing import Share

logger = logging.getLogger(__name__)

_TWIN_SECONDS = 1


@dataclass(frozen=True, slots=True)
class Opening:
    """What opening one plan is going to do."""

    names: dict[str, str]  # of the experiments, by agent digest
    found: dict[str, Experiment | None]  # likewise; None: it is still to be made
    datasets: DatasetSync
    change: DatasetChange
    runs: dict[str, list[StoredRun]]  # of those that were found, by their ids. A shard reads later


@dataclass(frozen=True, slots=True, kw_only=True)
class Opener:
    """Opens the experiments of one plan. A job that has an experiment leaves the dataset alone."""

    phoenix: Phoenix
    plan: Plan
    settings: Settings
    terminal: Terminal
    sync: Sync
    begun: list[Experiment]  # the job's experiments that Phoenix has already
    rivals: ExperimentIndex | None = None  # given if a copy of the job may be recorded at once
    dry_run: bool = False
    share: Share | None = None  # for a shard, whose experiments were declared beforehand
    metadata: Json = field(default_factory=dict)  # added to that of a new experiment

    async def check(self) -> Opening:
        """Works out what opening will do, and raises any refusal. It writes nothing."""
        plan = replace(self.plan, job_id=self.share.shard.job_id) if self.share else self.plan
        names = experiments.experiment_names(plan, self.settings)
        own = experiments.of_collection(self.begun, plan)
        found = {a.digest: experiments.find_experiment(own, plan, a) for a in plan.agents}
        found |= self.share.experiments if self.share else {}
        datasets = DatasetSync(self.phoenix, plan.collection, self.terminal, FirstRequests(plan).of)
        if begun := next(filter(None, found.values()), None):
            change, runs = await asyncio.gather(self._no_change(begun), self._runs_of(found))
        else:
            runs = {}
            change = await datasets.plan(
                self.sync,
                may_write=self.settings.sync_dataset,
                may_remove_most=self.settings.allow_mass_removal,
            )
        return Opening(names, found, datasets, change, runs)

    async def targets(self, opening: Opening) -> dict[str, ExperimentTarget]:
        """By agent digest."""
        datasets, dataset, version = (
            opening.datasets,
            opening.change.dataset,
            opening.change.version,
        )
        split = None
        if not self.dry_run:
            dataset, version = await datasets.apply(opening.change)
            split = (
                None if all(opening.found.values()) else await datasets.split_for(dataset, version)
            )
        elif not any(opening.found.values()):
            wanted = {key: replace(one, node_id=key) for key, one in datasets.wanted.items()}
            version = DatasetVersion(id="", examples=wanted)
        targets = {}
        for agent in self.plan.agents:
            name, experiment = opening.names[agent.digest], opening.found[agent.digest]
            if experiment is None and dataset and not self.dry_run:
                experiment = await self._create(agent, name, dataset, version, split)
            experiment = experiment or self._not_yet_made(agent, version)
            runs = opening.runs.pop(experiment.id, None)
            targets[agent.digest] = await self._read(name, experiment, dataset, version, runs)
        return targets

    async def _no_change(self, begun: Experiment) -> DatasetChange:
        dataset, version = await self._place_of(begun)
        if dataset.name != (asked := self.plan.collection.name):
            self.terminal.warn(
                f"{self.plan.job_name} is already recorded in the dataset {dataset.name!r}, so it "
                f"stays there and does not go to {asked!r}. To move a job, delete its experiments "
                "in Phoenix and record it again."
            )
        return DatasetChange(dataset=dataset, version=version)

    async def _runs_of(self, found: dict[str, Experiment | None]) -> dict[str, list[StoredRun]]:
        ids = [one.id for one in found.values() if one and one.run_count and not self.share]
        return dict(zip(ids, await all_of(map(self.phoenix.runs, ids)), strict=True))

    async def _place_of(self, experiment: Experiment) -> tuple[Dataset, DatasetVersion]:
        return await asyncio.gather(
            self.phoenix.dataset_with_id(experiment.dataset_id),
            self.phoenix.version(experiment.dataset_id, experiment.version_id),
        )

    async def _create(
        self, agent: Agent, name: str, dataset: Dataset, version: DatasetVersion, split: str | None
    ) -> Experiment:
        created = await self.phoenix.create_experiment(
            dataset.id,
            name=name,
            description=experiments.experiment_description(self.plan, agent),
            metadata=experiments.experiment_metadata(self.plan, agent) | self.metadata,
            version_id=version.id,
            repetitions=self.plan.repetitions,
            split=split,
            find=partial(experiments.find_experiment, plan=self.plan, agent=agent),
        )
        logger.info("Created the experiment %s for %s", created.id, name)
        return await self._sole(created, agent, self.rivals) if self.rivals else created

    async def _sole(self, created: Experiment, agent: Agent, index: ExperimentIndex) -> Experiment:
        """Two recorders can each create one. Both pick the same, and the other is deleted."""

        async def twins() -> list[Experiment]:
            found = experiments.of_collection(await index.of_job(self.plan.job_id), self.plan)
            return experiments.of_agent(found, self.plan, agent)

        found = await twins()
        if len(found) > 1 and experiments.preferred(found).project == created.project:
            # If the other recorder looked before ours showed, it is using its own by now.
            await self.phoenix.clock.sleep(_TWIN_SECONDS)
            found = await twins()
        chosen = experiments.preferred(found or [created])
        if chosen.project != created.project:
            await self.phoenix.delete_experiment(created)
        return chosen

    def _not_yet_made(self, agent: Agent, version: DatasetVersion) -> Experiment:
        return Experiment(
            id="",
            dataset_id="",
            version_id=version.id,
            project="",
            metadata=experiments.experiment_metadata(self.plan, agent),
            run_count=0,
            example_count=len(version.examples),
        )

    async def _read(
        self,
        name: str,
        experiment: Experiment,
        dataset: Dataset | None,
        version: DatasetVersion,
        stored: list[StoredRun] | None,
    ) -> ExperimentTarget:
        phoenix, plan = self.phoenix, self.plan
        if experiment.version_id != version.id:
            dataset, version = await self._place_of(experiment)
        link = experiment_link(phoenix.url, experiment) if experiment.id else None
        shown = (examples.example_id(task.id) in version.examples for task in plan.collection.tasks)
        if sum(shown) > experiment.example_count:
            # Phoenix would accept their runs, and never show them.
            raise Conflict(
                f"The job has more tasks than when its experiment was created. {way_out(link)}"
            )
        ownership = Ownership(phoenix, experiment, name)
        shared = None
        if share := self.share:
            from phoenix_harbor.recorder.sharing import SharedExperiment

            shared = SharedExperiment(phoenix, share, experiment, version, ownership, plan.job_id)
        if stored is None and experiment.run_count:
            stored = await (shared.own_runs() if shared else phoenix.runs(experiment.id))
        stored = stored or []
        return ExperimentTarget(
            name=name,
            link=link,
            dataset_name=dataset.name if dataset else plan.collection.name,
            experiment=experiment,
            version=version,
            ledger=Ledger(
                experiment,
                stored,
                link,
                repetitions=plan.repetitions,
                has_every_trial=plan.has_every_trial,
                shared=shared,
            ),
            ownership=ownership,
            shared=shared,
            expiry=TraceExpiry(phoenix, experiment.project, [one.run for one in stored]),
        )
