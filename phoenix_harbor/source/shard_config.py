"""A shard's config: the job's own, with fewer tasks and attempts, and the shard's mark."""

import glob
import json
from collections.abc import Collection
from pathlib import Path

import yaml

from phoenix_harbor.model.records import Json
from phoenix_harbor.model.shards import Shard, with_mark
from phoenix_harbor.output.files import write_file
from phoenix_harbor.secrets.marks import Unmasked
from phoenix_harbor.secrets.masker import Masker
from phoenix_harbor.source.harness.config_file import YAML
from phoenix_harbor.source.running.resolved_job import TaskKey, WholeJob

_FILTERS = ("task_names", "exclude_task_names", "n_tasks")
_PERMISSIONS = 0o666


def shard_config(
    job: WholeJob, job_name: str, shard: Shard, tasks: Collection[TaskKey], attempts: int
) -> Json:
    """Built from the user's file and not from Harbor's dump, which would mask or add values."""
    document, chosen = job.document, set(tasks)
    direct = zip(document.get("tasks") or [], job.direct_tasks, strict=True)
    entries = zip(document.get("datasets") or [], job.dataset_tasks, job.pinned_refs, strict=True)
    datasets = [
        _narrowed(entry, names, ref)
        for entry, keys, ref in entries
        if (names := [task_id for source, task_id in keys if (source, task_id) in chosen])
    ]
    own = {
        # With the job's id, so that it never resumes a shard of an earlier job of the same name.
        "job_name": f"{job_name}-{shard.job_id[:6]}-shard-{shard.number}-of-{shard.count}",
        "n_attempts": attempts,
        "datasets": datasets,
        "tasks": [entry for entry, key in direct if key in chosen],
    }
    return with_mark(document | own, shard)


def write_config(path: Path, config: Json, like: Path, masker: Masker) -> None:
    """Unmasked, or the shard could not run. So it gets the permissions of the job's own file."""
    path.touch(mode=like.stat().st_mode & _PERMISSIONS | 0o600)
    is_yaml = path.suffix in YAML

    def render(document: object) -> str:
        return (
            yaml.safe_dump(document, sort_keys=False)
            if is_yaml
            else json.dumps(document, indent=2) + "\n"
        )

    write_file(path, Unmasked(config), render, masker)


def _narrowed(entry: Json, names: list[str], pinned_ref: str | None) -> Json:
    dropped = (*_FILTERS, "version") if pinned_ref else _FILTERS
    kept = {key: value for key, value in entry.items() if key not in dropped}
    pin = {"ref": pinned_ref} if pinned_ref else {}
    return kept | pin | {"task_names": [*map(glob.escape, names)]}
