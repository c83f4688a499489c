"""`--dry-run`: reads what Phoenix has of a job, and counts the runs that it lacks."""

from phoenix_harbor.ingest.report import Recorded
from phoenix_harbor.mapping.experiments import experiment_names, find_experiment
from phoenix_harbor.phoenix.client import Phoenix
from phoenix_harbor.recorder.conversion import Converter
from phoenix_harbor.recorder.datasets import DatasetSync
from phoenix_harbor.recorder.ledger import Place
from phoenix_harbor.recorder.tally import Tally
from phoenix_harbor.recorder.target import read_target
from phoenix_harbor.records import Memo, Plan
from phoenix_harbor.settings import Settings
from phoenix_harbor.source.results import read_trial
from phoenix_harbor.terminal import Terminal


async def preview(
    phoenix: Phoenix, plan: Plan, settings: Settings, memo: Memo, terminal: Terminal
) -> list[Recorded]:
    mask = terminal.hide(plan.secrets)
    converter = Converter(plan, settings, mask, lambda slot: read_trial(slot.folder))
    names = experiment_names(plan, settings)
    datasets = DatasetSync(phoenix, plan.collection, mask, terminal)
    existing = []
    if dataset := await datasets.find():
        await datasets.latest(dataset)
        existing = await phoenix.experiments(dataset.id)
    rows = []
    for agent in plan.agents:
        slots = [slot for slot in plan.slots if slot.agent_digest == agent.digest]
        tally = Tally(name=mask(names[agent.digest]), runs=len(slots), runs_written=len(slots))
        if experiment := find_experiment(existing, plan, agent):
            version = await phoenix.version(experiment.dataset_id, experiment.version_id)
            target = await read_target(phoenix, plan, tally.name, experiment, version)
            places = target.assign(slots, memo.repetitions, converter.likeness).values()
            tally.link, tally.experiment_id = target.link, experiment.id
            tally.runs_written -= sum(isinstance(p, Place) and p.own is not None for p in places)
        rows.append(Recorded(job=plan.folder, dataset=plan.collection.name, tally=tally))
    return rows
