"""What Phoenix holds, as its official client reads it."""

from collections import defaultdict
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True, kw_only=True)
class RecordedRun:
    id: str
    experiment_id: str
    task: str
    repetition: int
    output: object
    error: str | None
    trace_id: str | None
    evaluations: dict = field(repr=False)  # the client's objects, by name
    spans: list[dict] = field(repr=False)

    @property
    def trial_id(self) -> str:
        return self.evaluations["infra_ok"].metadata["harbor_trial_id"]

    @property
    def scores(self) -> dict[str, float]:
        """The evaluations that count in a mean."""
        found = {name: each.result["score"] for name, each in self.evaluations.items()}
        return {name: score for name, score in found.items() if score is not None}

    @property
    def span_names(self) -> list[str]:
        return sorted(span["name"] for span in self.spans)

    def span(self, name: str) -> dict:
        (span,) = (span for span in self.spans if span["name"] == name)
        return span

    def tree(self, parent_id: str | None = None) -> dict:
        """`{"name KIND": children}`. A span that no root leads to is not in it."""
        children = [span for span in self.spans if span.get("parent_id") == parent_id]
        tree = {
            f"{span['name']} {span['span_kind']}": self.tree(span["context"]["span_id"])
            for span in children
        }
        assert len(tree) == len(children), f"Sibling spans share a name: {children}"
        return tree


@dataclass(frozen=True, slots=True, kw_only=True)
class RecordedExperiment:
    id: str
    name: str
    job_id: str
    version_id: str
    missing_runs: int
    runs: list[RecordedRun]
    trace_ids: set[str]  # all that its project holds, linked to a run or not

    def run(self, task: str) -> RecordedRun:
        (run,) = (run for run in self.runs if run.task == task)
        return run


def examples(client, dataset_name: str, version_id: str | None = None) -> dict[str, dict]:
    """By task id."""
    dataset = client.datasets.get_dataset(dataset=dataset_name, version_id=version_id, timeout=60)
    return {example["id"]: example for example in dataset.examples}


def version_ids(client, dataset_name: str) -> set[str]:
    versions = client.datasets.get_dataset_versions(dataset=dataset_name, timeout=60)
    return {version["version_id"] for version in versions}


def recorded_experiments(client, dataset_name: str) -> list[RecordedExperiment]:
    """Oldest first."""
    dataset = client.datasets.get_dataset(dataset=dataset_name, timeout=60)
    listed = client.experiments.list(dataset_id=dataset.id, timeout=60)
    return [_experiment(client, dataset_name, each) for each in reversed(listed)]


def recorded_runs(client, dataset_name: str) -> list[RecordedRun]:
    return [run for each in recorded_experiments(client, dataset_name) for run in each.runs]


def content(client, dataset_name: str) -> dict:
    """What two recordings of one scenario share: all but ids, times and the server's additions."""

    def of_span(span):
        said = [str(span["attributes"].get(key)) for key in ("input.value", "output.value")]
        return [span["name"], span["span_kind"], span["status_code"], *said]

    return {
        "examples": {
            task: (example["input"], example["output"])
            for task, example in examples(client, dataset_name).items()
        },
        "runs": {
            (experiment.name, run.task, run.repetition): {
                "output": run.output,
                "error": run.error,
                "evaluations": {name: each.result for name, each in run.evaluations.items()},
                "tree": run.tree(),
                "spans": sorted(map(of_span, run.spans)),
            }
            for experiment in recorded_experiments(client, dataset_name)
            for run in experiment.runs
        },
    }


def _experiment(client, dataset_name: str, listed: dict) -> RecordedExperiment:
    pinned = examples(client, dataset_name, listed["dataset_version_id"])
    tasks = {example["node_id"]: task for task, example in pinned.items()}
    ran = client.experiments.get_experiment(experiment_id=listed["id"])
    traces = defaultdict(list)
    project = listed["project_name"]
    for span in client.spans.get_spans(project_identifier=project, limit=100_000, timeout=60):
        traces[span["context"]["trace_id"]].append(span)
    runs = [
        RecordedRun(
            id=run["id"],
            experiment_id=listed["id"],
            task=tasks[run["dataset_example_id"]],
            repetition=run["repetition_number"],
            output=run["output"],
            error=run.get("error"),
            trace_id=run.get("trace_id"),
            evaluations={
                evaluation.name: evaluation
                for evaluation in ran["evaluation_runs"]
                if evaluation.experiment_run_id == run["id"]
            },
            spans=traces.get(run.get("trace_id"), []),
        )
        for run in ran["task_runs"]
    ]
    return RecordedExperiment(
        id=listed["id"],
        name=_name(client, listed["id"]),
        job_id=listed["metadata"]["harbor_job_id"],
        version_id=listed["dataset_version_id"],
        missing_runs=listed["missing_run_count"],
        runs=runs,
        trace_ids=set(traces),
    )


def _name(client, experiment_id: str) -> str:
    """Phoenix 15 tells an experiment's name only in GraphQL, for which the client has no call."""
    query = "query($id: ID!) { node(id: $id) { ... on Experiment { name } } }"
    request = {"query": query, "variables": {"id": experiment_id}}
    reply = client._client.post("graphql", json=request, timeout=60)
    return reply.raise_for_status().json()["data"]["node"]["name"]
