"""What Phoenix holds, as its official client reads it."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class RecordedRun:
    experiment_id: str
    task: str
    output: object
    scores: dict[str, float | None]
    span_names: list[str]


def recorded_runs(client, dataset_name: str) -> list[RecordedRun]:
    dataset = client.datasets.get_dataset(dataset=dataset_name, timeout=60)
    tasks = {example["node_id"]: example["id"] for example in dataset.examples}
    runs = []
    for experiment in client.experiments.list(dataset_id=dataset.id):
        ran = client.experiments.get_experiment(experiment_id=experiment["id"])
        runs += [
            RecordedRun(
                experiment_id=experiment["id"],
                task=tasks[run["dataset_example_id"]],
                output=run["output"],
                scores={
                    evaluation.name: evaluation.result.get("score")
                    for evaluation in ran["evaluation_runs"]
                    if evaluation.experiment_run_id == run["id"]
                },
                span_names=_span_names(client, experiment["project_name"], run.get("trace_id")),
            )
            for run in ran["task_runs"]
        ]
    return runs


def _span_names(client, project: str, trace_id: str | None) -> list[str]:
    if not trace_id:
        return []
    spans = client.spans.get_spans(
        project_identifier=project, trace_ids=[trace_id], limit=100_000, timeout=60
    )
    return sorted(span["name"] for span in spans)
