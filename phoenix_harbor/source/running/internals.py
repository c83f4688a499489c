"""The one check that this Harbor has the private parts that the modules beside this one use."""

from importlib.metadata import version
from operator import attrgetter
from typing import Any

from phoenix_harbor.errors import BadInput

OF_EVERY_JOB = (
    "_task_configs",
    "_task_download_results",
    "_trial_configs",
    "_existing_trial_results",
    "add_hook",
    "is_resuming",
    "run",
)
# Without these, a job is still recorded, but LangGraph gets no span writer.
TO_REACH_A_SANDBOX = ("_trial_queue._setup_hooks",)
OF_A_LANGGRAPH_TRIAL = ("agent._REMOTE_VENV_DIR", "agent_environment.exec")
OF_A_DIFF = ("_source_job_dirs",)
OF_A_STEERED_JOB = (
    "_remaining_trial_configs",
    "_run_trials_with_queue",
    "_trial_queue._execute_trial_with_retries",
)


def require_internals(job: object, *names: str) -> None:
    if missing := first_missing(job, *names):
        raise unsupported_harbor(f"its Job has no `{missing}`")


def first_missing(holder: object, *names: str) -> str | None:
    for name in names:
        try:
            attrgetter(name)(holder)
        except AttributeError:
            return name
    return None


def skip_trials(job: Any, names: set[str]) -> None:
    """They stay in the job's lock, which a resume checks, and do not run this time."""
    require_internals(job, "_remaining_trial_configs")
    remaining = job._remaining_trial_configs
    remaining[:] = [trial for trial in remaining if trial.trial_name not in names]


def unsupported_harbor(cause: str) -> BadInput:
    return BadInput(
        f"Harbor {version('harbor')} is not one that this phoenix-harbor can follow: {cause}. "
        "Upgrade phoenix-harbor, or use a Harbor from 0.21 to 0.26. Or run the job without the "
        "plugin, and record it with `phoenix-harbor ingest`."
    )
