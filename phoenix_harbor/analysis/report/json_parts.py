"""The JSON of the parts that several answers have."""

from phoenix_harbor.analysis.answers.totals import Totals
from phoenix_harbor.analysis.results import JobSummary
from phoenix_harbor.analysis.sequential.spending import Spending
from phoenix_harbor.analysis.statistics.difference import Difference
from phoenix_harbor.model.records import Json


def job_json(job: JobSummary) -> Json:
    return {
        "job": job.name,
        "job_id": job.id,
        "dataset": job.dataset,
        "agent": job.agent,
        "model": job.model,
        "fingerprint": job.fingerprint,
        "config_fingerprint": job.config_fingerprint,
        "started_at": job.started and job.started.isoformat(),
        "tasks": job.tasks,
        "trials": job.trials,
        "source": job.source,
        "pooled": job.pooled,
        "git_commit": job.git_commit,
        "git_branch": job.git_branch,
    }


def spending_json(spent: Spending, prefix: str = "") -> Json:
    figures = {"trials": spent.trials, "cost_usd": spent.dollars, "minutes": spent.minutes}
    return {prefix + name: value and round(value, 4) for name, value in figures.items()}


def difference_json(found: Difference | None) -> Json:
    return {
        "before": found and found.before,
        "after": found and found.after,
        "delta": found and found.delta,
        "ci": found and [found.low, found.high],
        "p_value": found and found.p_value,
        "paired_tasks": found.tasks if found else 0,
    }


def totals_json(job: Totals) -> Json:
    return {
        "score": job.score,
        "harbor_score": job.harbor_score,
        "unscored": job.unscored,
        "exceptions": [
            {"type": one.type, "trials": one.trials, "message": one.message}
            for one in job.exceptions
        ],
        "did_not_run": bool(job.not_run),
        "total_cost_usd": job.cost_usd,
        "trials_with_cost": job.trials_with_cost,
        "trials_reused": job.reused,
    }
