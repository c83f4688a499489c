"""Finds experiments by a name: their own, their job's, `latest`, `previous` or `baseline`."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from phoenix_harbor.analysis.load.addresses import BASELINE, LATEST, PREVIOUS
from phoenix_harbor.analysis.load.experiments import described, is_harbors
from phoenix_harbor.analysis.results import JobResults, listed
from phoenix_harbor.analysis.selection import is_selected
from phoenix_harbor.errors import BadInput
from phoenix_harbor.model.payloads import Experiment
from phoenix_harbor.phoenix.read_back import PhoenixReader


@dataclass(frozen=True, slots=True, kw_only=True)
class Scope:
    """What the rest of a command says about the job that a name stands for."""

    dataset: str | None = None  # `--dataset`
    agent: str | None = None  # `--agent`
    others: Sequence[JobResults] = ()  # the other side, if that is known
    others_are_later: bool = False  # so `previous` is the job before them

    @property
    def datasets(self) -> set[str]:
        return {self.dataset} if self.dataset else {one.dataset for one in self.others}


@dataclass(frozen=True, slots=True)
class _Entry:
    """A Harbor job's experiment that has runs."""

    experiment: Experiment
    job: JobResults  # with no trials
    name: str
    started: datetime


async def named(phoenix: PhoenixReader, name: str, scope: Scope) -> list[Experiment]:
    if name == BASELINE:
        return await baselines(phoenix, scope.datasets)
    if name in (LATEST, PREVIOUS):
        return await _by_time(phoenix, name, scope)
    entries = await _entries(phoenix, await dataset_ids(phoenix, {scope.dataset or ""} - {""}))
    found = [one for one in entries if one.name == name]
    found = found or [one for one in entries if one.job.job_name == name]
    if not found:
        raise BadInput(
            f"{name} is neither a job's folder, nor the id, link or name of an experiment in "
            f"Phoenix at {phoenix.url}. Check it, or choose the server with --endpoint."
        )
    found = [one for one in found if one.job.dataset in scope.datasets] or found
    datasets = {one.job.dataset for one in found}
    if len(datasets) > 1 and len({one.job.job_id for one in found}) > 1:
        raise BadInput(f"Several jobs are named {name}. Give --dataset one of: {listed(datasets)}.")
    return [one.experiment for one in found]


async def baselines(phoenix: PhoenixReader, datasets: set[str]) -> list[Experiment]:
    """Those of the named datasets. With none named, the only job that is a baseline."""
    found = await marked(phoenix, datasets)
    if not found:
        which = f"The dataset {listed(datasets)} has no" if datasets else "No dataset has a"
        raise BadInput(
            f"{which} baseline in Phoenix at {phoenix.url}. "
            "Mark one with `phoenix-harbor baseline JOB`."
        )
    jobs = [described(one, phoenix.url) for one in found]
    if not datasets and len({job.job_id for job in jobs}) > 1:
        names = listed({job.dataset for job in jobs})
        raise BadInput(f"Several datasets have a baseline. Give --dataset one of: {names}.")
    return found


async def marked(phoenix: PhoenixReader, datasets: set[str]) -> list[Experiment]:
    """The Harbor experiments that are the baselines of these datasets, or of any."""
    found = await asyncio.gather(*map(phoenix.baseline, await dataset_ids(phoenix, datasets)))
    return [one for one in found if one and is_harbors(one)]


async def recorded(phoenix: PhoenixReader, job: JobResults) -> Experiment | None:
    """The experiment of a job that was read from its folder."""
    # `ingest --dataset` may have put it anywhere.
    for names in ({job.dataset}, set()):
        for dataset_id in await dataset_ids(phoenix, names):
            for one in filter(is_harbors, await phoenix.experiments(dataset_id)):
                stored = described(one, phoenix.url)
                same = (stored.job_id, stored.agent_digest) == (job.job_id, job.agent_digest)
                if same and one.run_count and (job.is_whole_job or stored.dataset == job.dataset):
                    return one
    return None


async def dataset_ids(phoenix: PhoenixReader, names: set[str]) -> list[str]:
    """With no names, those of every dataset that has an experiment."""
    if names:
        found = await asyncio.gather(*map(phoenix.dataset, sorted(names)))
        return [dataset.id for dataset in found if dataset]
    return [key for key, count in (await phoenix.experiment_counts()).items() if count]


async def _by_time(phoenix: PhoenixReader, name: str, scope: Scope) -> list[Experiment]:
    by_job = defaultdict(list)
    for one in await _entries(phoenix, await dataset_ids(phoenix, scope.datasets)):
        if is_selected(one.job, scope.agent) and not one.job.gated:
            by_job[one.job.job_id].append(one)
    jobs = sorted(by_job.values(), key=lambda job: min(one.started for one in job))
    if name == PREVIOUS and scope.others_are_later:
        ids = {one.job_id for one in scope.others}
        start = min(one.started for one in scope.others if one.started)
        jobs = [job for job in jobs if job[0].job.job_id not in ids and job[0].started < start]
    elif name == PREVIOUS and jobs:
        datasets = {one.experiment.dataset_id for one in jobs.pop()}
        jobs = [job for job in jobs if any(one.experiment.dataset_id in datasets for one in job)]
    if not jobs:
        where = f" of the dataset {listed(scope.datasets)}" if scope.datasets else ""
        raise BadInput(
            f"Phoenix at {phoenix.url} has no {name} job{where}. "
            "Choose the dataset with --dataset, or the server with --endpoint."
        )
    return [one.experiment for one in jobs[-1]]


async def _entries(phoenix: PhoenixReader, ids: Sequence[str]) -> list[_Entry]:
    entries = []
    for dataset_id in ids:
        experiments, labels = await asyncio.gather(
            phoenix.experiments(dataset_id), phoenix.labels(dataset_id)
        )
        for one in reversed(experiments):
            if is_harbors(one) and one.id in labels:
                job, (name, a_runs_start) = described(one, phoenix.url), labels[one.id]
                entries.append(_Entry(one, job, name, job.began or a_runs_start))
    return entries
