"""What an experiment holds, for the summary."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

from phoenix_harbor.causes.diagnosis import Cause, counts_text, in_order
from phoenix_harbor.fingerprint.job_evidence import JobEvidence
from phoenix_harbor.mapping.harness_metadata import evidence_from_metadata
from phoenix_harbor.mapping.rewards import INFRA_OK, REWARD, harbor_counts_unscored
from phoenix_harbor.model.payloads import Score
from phoenix_harbor.model.records import Json, Plan, PlannedTrial
from phoenix_harbor.recorder.target import ExperimentTarget

if TYPE_CHECKING:
    from phoenix_harbor.recorder.sharing import ShardsSoFar


@dataclass(slots=True)
class TraceTally:
    """Counts of one experiment's traces."""

    total: int = 0
    stored: int = 0
    written: int = 0  # those that this pass sent or completed
    expired: int = 0  # those that the project's retention policy has deleted

    @property
    def missing(self) -> int:
        return self.total - self.stored - self.expired

    def __str__(self) -> str:
        return f"{self.stored}/{self.total}" + (
            f" ({self.expired} expired)" if self.expired else ""
        )


@dataclass(slots=True, kw_only=True)
class Tally:
    """Counts of what one experiment holds. In a dry run, "written" means "to be written"."""

    name: str
    dataset: str
    link: str | None
    experiment_id: str | None
    gated: bool = False  # its trials were chosen, so their mean is no score
    harbor_version: str | None = None
    runs: int = 0
    runs_written: int = 0  # those that this pass created or completed
    reused: int = 0  # by a diff
    rewarded: int = 0
    reward_sum: float = 0
    infra_ok: int = 0
    causes: Counter[Cause] = field(default_factory=Counter)
    traces: TraceTally = field(default_factory=TraceTally)
    config_fingerprint: str | None = None  # None until there is a run
    shards: ShardsSoFar | None = None  # if the counts above are those of one shard
    _harbors_sum: float = 0
    _harbors_count: int = 0
    _evidence: JobEvidence = field(default_factory=JobEvidence)

    @classmethod
    def of(cls, target: ExperimentTarget, plan: Plan) -> Self:
        return cls(
            name=target.name,
            dataset=target.dataset_name,
            link=target.link,
            experiment_id=target.experiment.id or None,
            gated=plan.gated,
            harbor_version=plan.harbor_version,
        )

    def add(self, planned: PlannedTrial, scores: list[Score], *, written: bool) -> None:
        values = {score.name: score.value for score in scores}
        self.runs += 1
        self.runs_written += written
        self.infra_ok += values[INFRA_OK] == 1
        if (reward := values.get(REWARD)) is not None:
            self.rewarded += 1
            self.reward_sum += reward
        if planned.reused:
            self.reused += 1
        elif reward is not None or harbor_counts_unscored(self.harbor_version):
            invalid = (score.metadata.get("value") for score in scores if score.name == REWARD)
            self._harbors_sum += reward or next(invalid, 0) or 0
            self._harbors_count += 1
        harness_metadata = next(score.metadata for score in scores if score.name == INFRA_OK)
        self.causes[Cause(harness_metadata["cause"])] += 1
        self.config_fingerprint = harness_metadata["config_fingerprint"]
        self._evidence.add(planned.task_id, evidence_from_metadata(harness_metadata))

    @property
    def reward_mean(self) -> float | None:
        """Weighted by trial, as in Harbor. Phoenix averages each task first."""
        return self.reward_sum / self.rewarded if self.rewarded and not self.gated else None

    @property
    def harbor_mean(self) -> float | None:
        if self.reward_mean is None or not self._harbors_count:
            return None
        return self._harbors_sum / self._harbors_count

    @property
    def fingerprint(self) -> str | None:
        return self.config_fingerprint and self._evidence.fingerprint(self.config_fingerprint)

    @property
    def shown_mean(self) -> str:
        if self.gated:
            return "gated"
        mean = self.reward_mean
        return "-" if mean is None else format(mean, ".3f" if abs(mean) < 1e9 else ".3e")

    @property
    def shown_harbor_mean(self) -> str | None:
        """Only where it differs from ours, or covers other trials."""
        if self.reused:
            own = "" if self.harbor_mean is None else f" of {self.harbor_mean:.3f}"
            return (
                f"{self.reused} of {self.runs} runs are reused trials, which Harbor's own "
                f"mean{own} leaves out."
            )
        if self.harbor_mean == self.reward_mean:
            return None
        return (
            f"Harbor's own mean is {self.harbor_mean:.3f}. Before 0.26, Harbor also counts trials "
            f"with no valid reward ({self.runs - self.rewarded} of {self.runs} here)."
        )

    @property
    def shown_causes(self) -> str:
        return counts_text(in_order(self.causes))

    @property
    def shown_shards(self) -> str | None:
        return f"These are this shard's figures. {self.shards}" if self.shards else None

    def to_json(self) -> Json:
        return {
            "dataset": self.dataset,
            "name": self.name,
            "id": self.experiment_id,
            "link": self.link,
            "runs": self.runs,
            "runs_written": self.runs_written,
            "runs_reused": self.reused,
            "gated": self.gated,
            "reward_mean": self.reward_mean,
            "harbor_mean": self.harbor_mean,
            "runs_with_reward": self.rewarded,
            "runs_infra_ok": self.infra_ok,
            "causes": in_order(self.causes),
            "traces": self.traces.total,
            "traces_stored": self.traces.stored,
            "traces_written": self.traces.written,
            "traces_expired": self.traces.expired,
            "fingerprint": self.fingerprint,
            "config_fingerprint": self.config_fingerprint,
        } | ({"missing_shards": self.shards.unfinished} if self.shards else {})

    def describe(self) -> str:
        if not self.runs:
            return "0 runs"
        mean = "none" if self.reward_mean is None else f"{self.shown_mean} (mean per trial)"
        if self.gated:
            mean = "not shown (a gate chose the trials)"
        return (
            f"{self.runs} runs · reward {mean} · coverage {self.rewarded}/{self.runs} · "
            f"infra_ok {self.infra_ok / self.runs:.0%} · "
            f"traces stored {self.traces} · fingerprint {self.fingerprint}"
        )
