"""The command that runs again only the trials that were not the agent's fault.

`harbor job resume` runs every trial whose folder is missing, and its `-f` deletes the folders
with one type of exception. A trial that `-f` cannot single out is moved out of the job first.
"""

import shlex
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePath

from phoenix_harbor.analysis.answers.overview import Rerun
from phoenix_harbor.analysis.results import JobResults, TrialOutcome
from phoenix_harbor.causes.diagnosis import NOT_AGENTS_FAULT
from phoenix_harbor.causes.exceptions import CAUSE_BY_EXCEPTION, REFUSALS

# Beside the job, since a resume deletes a folder inside it. Hidden, so that it is not read as one.
_SET_ASIDE = ".replaced"
_GUESSED_FOLDER = "Phoenix does not know the job's folder, so this names Harbor's default."
_CANNOT_REPLACE = (
    "Phoenix cannot replace a run that had no exception. To record the new trials, "
    "delete the job's experiment and run `phoenix-harbor ingest`."
)


def reruns(results: Iterable[JobResults]) -> list[Rerun]:
    """One for each job that has such trials, the one with most first."""
    by_job: dict[tuple[str, str], list[JobResults]] = defaultdict(list)
    for one in results:
        if one.resumable and not one.gated:
            by_job[one.job_id, one.folder or ""].append(one)
    found = filter(None, map(_rerun, by_job.values()))
    return sorted(found, key=lambda one: (-len(one.trials), one.job))


def _rerun(parts: Sequence[JobResults]) -> Rerun | None:
    job = parts[0]
    # A resume cannot run a reused trial again, since that is in another job's folder.
    trials = {
        trial.id: trial for part in parts for trial in part.trials if not trial.reused
    }.values()
    if not (wanted := list(filter(_is_worth_rerunning, trials))):
        return None
    kept = {trial.exception for trial in trials if not _is_worth_rerunning(trial)}
    types = {_filter_for(trial, sees_all=job.folder is not None) for trial in wanted} - kept
    moved = [one for one in wanted if _filter_for(one, sees_all=True) not in types - {None}]
    # Harbor takes the job's name from the path, so that cannot be `.`.
    folder = PurePath(job.folder or f"jobs/{job.job_name}")
    folder = Path(folder).resolve() if folder.name in ("", "..") else folder
    commands = [_moving(moved, folder)] if moved else []
    resume = ["harbor", "job", "resume", "-p", _argument(folder)]
    resume += [word for name in sorted(filter(None, types)) for word in ("-f", name)]
    is_recorded = job.link or job.has_job_file
    notes = [] if job.folder else [_GUESSED_FOLDER]
    if is_recorded and all(trial.exception for trial in wanted):
        resume += ["--plugin", "phoenix"]
    elif is_recorded:
        notes.append(_CANNOT_REPLACE)
    return Rerun(
        job=job.job_name,
        trials=sorted(trial.facts.name for trial in wanted),
        command=" && ".join([*commands, shlex.join(resume)]),
        notes=notes,
    )


def _is_worth_rerunning(trial: TrialOutcome) -> bool:
    found = trial.facts.diagnosis
    return found.cause in NOT_AGENTS_FAULT and found.exception not in REFUSALS


def _filter_for(trial: TrialOutcome, *, sees_all: bool) -> str | None:
    """`-f` does not see a step's exception. It does see the trials of the job's other agents."""
    found = trial.facts.diagnosis
    if found.exception != trial.exception or found.evidence.startswith("step "):
        return None
    is_safe = sees_all or CAUSE_BY_EXCEPTION.get(found.exception or "") in NOT_AGENTS_FAULT
    return found.exception if is_safe else None


def _moving(trials: Sequence[TrialOutcome], job: PurePath) -> str:
    aside = shlex.quote(f"../{_SET_ASIDE}/{job.name}/")
    names = sorted(PurePath(trial.facts.folder or trial.facts.name).name for trial in trials)
    move = f"mkdir -p {aside} && mv -- {shlex.join(names)} {aside}"
    return f"(cd {shlex.quote(_argument(job))} && {move})"


def _argument(path: PurePath) -> str:
    return f"./{path}" if str(path).startswith("-") else str(path)
