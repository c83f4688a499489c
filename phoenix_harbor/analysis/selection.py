"""Chooses among loaded results, as `--agent` and its kin ask."""

from collections.abc import Sequence

from phoenix_harbor.analysis.pooling import distinct, pooled
from phoenix_harbor.analysis.results import JobResults
from phoenix_harbor.errors import BadInput

_CHOICES_SHOWN = 8


def choose(
    results: Sequence[JobResults], selector: str | None, flag: str = "--agent"
) -> JobResults:
    """The agent that `selector` names, with all of its jobs and datasets pooled."""
    selected = [one for one in results if is_selected(one, selector)]
    chosen = distinct([one for one in selected if one.trials] or selected)
    if len(groups := by_agent(chosen)) == 1:
        return pooled(groups[0])
    jobs = {one.job_id for one in results}
    holder = f"The job {results[0].job_name} has" if len(jobs) == 1 else "These jobs have"
    problem = "several agents" if chosen else "no agent"
    problem += f" that {selector!r} names" if selector else ""
    choices = [
        f"  {one.agent}  {one.model or '-'}  {one.fingerprint or '-'}  {one.agent_digest[:12]}"
        for one, *_ in (groups or by_agent(results))[:_CHOICES_SHOWN]
    ]
    raise BadInput(
        f"{holder} {problem}. Give {flag} a name, model, fingerprint or digest:\n"
        + "\n".join(choices)
    )


def by_agent(results: Sequence[JobResults]) -> list[list[JobResults]]:
    """One group for each agent and model. Configurations that ran side by side stay apart."""
    digests: dict[tuple[str, str | None, str], set[str]] = {}
    for one in results:
        digests.setdefault((one.agent, one.model, one.job_id), set()).add(one.agent_digest)
    side_by_side = {key[:2] for key, found in digests.items() if len(found) > 1}
    groups: dict[object, list[JobResults]] = {}
    for one in results:
        key = one.agent, one.model
        groups.setdefault((key, key in side_by_side and one.agent_digest), []).append(one)
    return list(groups.values())


def is_selected(job: JobResults, selector: str | None) -> bool:
    name, model, setup = job.agent, job.model or "", job.setup
    if selector in (None, name, model, model.rpartition("/")[2], f"{name}/{model}"):
        return True
    hashes = (job.fingerprint, setup and setup.fingerprint, job.agent_digest)
    return len(selector or "") >= 6 and any(h and h.startswith(str(selector)) for h in hashes)


def require_finished(job: JobResults) -> None:
    for one in job.parts or [job]:
        if not one.finished:
            raise BadInput(
                f"The job {one.job_name} is unfinished, and quick trials end first, so its "
                f"{len(one.trials)} trial(s) are no fair sample. Resume it with "
                "`harbor job resume`, or add --allow-unfinished."
            )


def dataset_names(results: Sequence[JobResults]) -> str:
    return ", ".join(sorted({one.dataset for one in results}))
