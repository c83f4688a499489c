"""Finds the jobs under a path."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from phoenix_harbor.errors import BadInput
from phoenix_harbor.model import lenient
from phoenix_harbor.model.records import Json
from phoenix_harbor.source.json_files import read_optional

MAX_DEPTH = 6
_JOB_KEYS = {"n_total_trials", "job_name", "n_attempts"}
_TRIAL_KEYS = {"trial_name", "task_checksum"}
_TRIAL_FILES = ("result.json", "config.json", "trial.log", "agent", "verifier")


@dataclass(frozen=True, slots=True)
class FoundJob:
    """A job's folder, or some trial folders that were kept without their job's files."""

    folder: Path
    started: str  # for ordering only: Harbor writes it in the machine's local time
    orphan_trials: tuple[Path, ...] = ()  # for trials kept without their job's own files
    claimed_id: str | None = None  # the job that those trials name

    def trial_folders(self) -> list[Path]:
        return list(self.orphan_trials) or [
            folder
            for folder in _subfolders(self.folder)
            if any(os.access(f"{folder}/{name}", os.F_OK) for name in _TRIAL_FILES)
            or not _is_readable(folder)
        ]


def find_jobs(path: Path) -> list[FoundJob]:
    """Oldest first. A folder that cannot be read is among them, so that its reader reports it."""
    if not path.is_dir():
        raise BadInput(f"{path} is not a folder." if path.exists() else f"{path} does not exist.")
    if _is_trial(path) and (job := _as_job(path.resolve().parent)):
        return [job]
    jobs = distinct_jobs(_search(path, MAX_DEPTH))
    if not jobs:
        raise BadInput(
            f"No Harbor job in {path}. Looked {MAX_DEPTH} levels deep for a folder with a job's "
            "result.json or config.json, or with trial folders that hold a result.json."
        )
    return jobs


def distinct_jobs(found: Iterable[FoundJob]) -> list[FoundJob]:
    """Oldest first, with the orphan trials of one job together wherever they lie."""
    jobs: dict[str | Path, FoundJob] = {}
    trials: dict[str | Path, dict[Path, Path]] = {}
    for job in sorted(found, key=lambda job: (job.started, job.folder)):
        key = job.claimed_id or (*job.orphan_trials, job.folder)[0].resolve()
        jobs.setdefault(key, job)
        trials.setdefault(key, {}).update({trial.resolve(): trial for trial in job.orphan_trials})
    return [replace(job, orphan_trials=tuple(trials[key].values())) for key, job in jobs.items()]


def sources_first(jobs: list[FoundJob]) -> list[FoundJob]:
    """Their start times cannot tell, if a regrade or a diff ran in another time zone."""
    waiting: dict[Path, list[FoundJob]] = {}
    for job in jobs:
        waiting.setdefault(job.folder.resolve(), []).append(job)

    def after_its_sources(folder: Path) -> Iterator[FoundJob]:
        if own := waiting.pop(folder, None):
            for source in _source_folders(folder):
                yield from after_its_sources(source)
            yield from own

    return [job for folder in list(waiting) for job in after_its_sources(folder)]


def _source_folders(folder: Path) -> Iterator[Path]:
    with suppress(OSError):  # the reader of its job reports it
        config = _peek(folder / "config.json")
        for entry in lenient.mappings(config.get("source_jobs")):
            from phoenix_harbor.source.derived.source_jobs import source_folder

            if found := source_folder(entry, config, folder):
                yield found.resolve()


def _search(folder: Path, depth: int) -> Iterator[FoundJob]:
    if not _is_readable(folder):
        if folder.name != "lost+found":
            yield FoundJob(folder, "")
    elif job := _as_job(folder):
        yield job
    elif _is_trial(folder):
        result = _peek(folder / "result.json")
        config = lenient.mapping(result.get("config")) or _peek(folder / "config.json")
        started = str(result.get("started_at", ""))
        yield FoundJob(folder, started, (folder,), lenient.text(config.get("job_id")))
    elif depth:
        for child in _subfolders(folder):
            yield from _search(child, 1 if child.is_symlink() and depth > 1 else depth - 1)


def _as_job(folder: Path) -> FoundJob | None:
    result = _peek(folder / "result.json")
    if _JOB_KEYS & result.keys():
        return FoundJob(folder, str(result.get("started_at", "")))
    # A project may keep a job's config and a log of its own beside its jobs.
    described = _JOB_KEYS & _peek(folder / "config.json").keys() or (folder / "job.log").is_file()
    if described and (
        (folder / "result.json").exists() or any(map(_is_trial, _subfolders(folder)))
    ):
        return FoundJob(folder, "")
    return None


def _is_trial(folder: Path) -> bool:
    return any(_TRIAL_KEYS & _peek(folder / name).keys() for name in ("result.json", "config.json"))


def _is_readable(folder: Path) -> bool:
    return os.access(folder, os.R_OK | os.X_OK)


def _subfolders(folder: Path) -> list[Path]:
    try:
        with os.scandir(folder) as entries:
            names = [e.name for e in entries if not e.name.startswith(".") and _is_folder(e)]
    except OSError as error:
        raise BadInput(f"Cannot list {folder}: {error.strerror}.") from None
    return [folder / name for name in sorted(names)]


def _is_folder(entry: os.DirEntry[str]) -> bool:
    """A link that leads in a circle is none."""
    return Path(entry).is_dir() if entry.is_symlink() else entry.is_dir()


def _peek(path: Path) -> Json:
    """A damaged file is reported later, by the reader of its job."""
    try:
        return read_optional(path)
    except BadInput:
        return {}
