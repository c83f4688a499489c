"""The file that lets a resume find its dataset, options, repetition numbers and harness again."""

from dataclasses import asdict
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from phoenix_harbor.config.options import SECRECY
from phoenix_harbor.errors import BadInput
from phoenix_harbor.model.records import JobFile, Json, Reuse
from phoenix_harbor.output.files import replace_json
from phoenix_harbor.secrets.marks import Unmasked
from phoenix_harbor.secrets.masker import Masker
from phoenix_harbor.source.json_files import read_optional

_KEPT_EXACTLY = ("trials", "agents", "graders", "instruction_marks", "env_files")
FILE_NAME = "phoenix-harbor.json"
_FORMAT = 1


def read_job_file(job_folder: Path, job_id: str) -> JobFile:
    path = job_folder / FILE_NAME
    way_out = "Delete it, and give the job's options again."
    try:
        saved = read_optional(path)
    except BadInput as error:
        raise BadInput(f"{error} {way_out}") from None
    # A job that dies before Harbor saves its id starts again under a new one.
    if saved.get("job_id") != job_id:
        return JobFile(job_id=job_id)
    if saved.get("format") != _FORMAT:
        raise BadInput(f"A newer phoenix-harbor wrote {path}. Upgrade phoenix-harbor.")
    try:
        return TypeAdapter(JobFile).validate_python(saved)
    except ValidationError:
        raise BadInput(f"{path} is damaged. {way_out}") from None


def write_job_file(job_folder: Path, job_file: JobFile, masker: Masker) -> None:
    content: Json = {"format": _FORMAT} | asdict(job_file)
    # Masked, these would no longer find the dataset, the trials, the instructions or the secrets.
    content["options"]["dataset"] = Unmasked(job_file.options["dataset"])
    content |= {name: Unmasked(content[name]) for name in _KEPT_EXACTLY}
    content["options"] |= {k: Unmasked(v) for k, v in job_file.options.items() if k in SECRECY}
    if content.pop("diff") and job_file.diff:
        reused = list(map(_findable, job_file.diff.reused))
        content["diff"] = {"started": Unmasked(job_file.diff.started), "reused": reused}
    replace_json(job_folder / FILE_NAME, content, masker)


def _findable(reuse: Reuse) -> Json:
    """Only the task's address is masked, which may hold a password."""
    task = {key: one if key == "git_url" else Unmasked(one) for key, one in reuse.task.items()}
    return {key: Unmasked(one) for key, one in asdict(reuse).items()} | {"task": task}
