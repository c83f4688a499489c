"""Finds the jobs under a path."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from phoenix_harbor import loose
from phoenix_harbor.errors import BadInput
from phoenix_harbor.records import Json
from phoenix_harbor.source.files import read_optional

MAX_DEPTH = 6
_JOB_KEYS = {"n_total_trials", "job_name", "n_attempts"}
_TRIAL_KEYS = {"trial_name", "task_checksum"}
_TRIAL_FILES = ("result.json", "config.json", "trial.log", "agent", "verifier")


@dataclass(frozen=True, slots=True)
class FoundJob:
    folder: Path
    started: str  # for ordering only: Harbor writes it in the machine's local time
    loose_trials: tuple[Path, ...] = ()  # for trials kept without their job's own files

    def trial_folders(self) -> list[Path]:
        return list(self.loose_trials) or [
            folder
            for folder in _subfolders(self.folder)
            if any((folder / name).exists() for name in _TRIAL_FILES)
        ]


def find_jobs(path: Path) -> list[FoundJob]:
    """Oldest first."""
    if not path.is_dir():
        raise BadInput(f"{path} is not a folder." if path.exists() else f"{path} does not exist.")
    jobs = list(_loose_jobs(path, [path]) if _is_trial(path) else _search(path, MAX_DEPTH))
    if not jobs:
        raise BadInput(
            f"No Harbor job in {path}. Looked {MAX_DEPTH} levels deep for a folder with a job's "
            "result.json or config.json, or with trial folders that hold a result.json."
        )
    return sorted(jobs, key=lambda job: (job.started, job.folder))


def _search(folder: Path, depth: int) -> Iterator[FoundJob]:
    result = _peek(folder / "result.json")
    if (
        _JOB_KEYS & result.keys()
        or (folder / "job.log").is_file()
        or ((folder / "result.json").exists() and _JOB_KEYS & _peek(folder / "config.json").keys())
    ):
        yield FoundJob(folder, str(result.get("started_at", "")))
        return
    trials = []
    for child in _subfolders(folder):
        if _is_trial(child):
            trials.append(child)
        elif depth and not child.is_symlink():
            yield from _search(child, depth - 1)
        elif depth:
            yield from _search(child, 0)
    if trials and _JOB_KEYS & _peek(folder / "config.json").keys():
        yield FoundJob(folder, "")
    else:
        yield from _loose_jobs(folder, trials)


def _loose_jobs(folder: Path, trials: list[Path]) -> Iterator[FoundJob]:
    jobs: dict[str, list[tuple[str, Path]]] = defaultdict(list)
    for trial in trials:
        result = _peek(trial / "result.json")
        config = loose.mapping(result.get("config")) or _peek(trial / "config.json")
        jobs[str(config.get("job_id"))].append((str(result.get("started_at", "")), trial))
    for members in jobs.values():
        yield FoundJob(folder, min(members)[0], tuple(trial for _, trial in members))


def _is_trial(folder: Path) -> bool:
    return any(_TRIAL_KEYS & _peek(folder / name).keys() for name in ("result.json", "config.json"))


def _subfolders(folder: Path) -> list[Path]:
    try:
        return sorted(p for p in folder.iterdir() if p.is_dir() and not p.name.startswith("."))
    except OSError as error:
        raise BadInput(f"Cannot list {folder}: {error.strerror}.") from None


def _peek(path: Path) -> Json:
    """A damaged file is reported later, by the reader of its job."""
    try:
        return read_optional(path)
    except BadInput:
        return {}
