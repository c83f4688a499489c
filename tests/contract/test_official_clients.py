import pytest
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from phoenix.client import AsyncClient, Client

from tests.contract.client import eventually, rest_span, unique

SUMS = [
    {"id": "small", "input": {"terms": [1, 2]}, "output": {"sum": 3}},
    {"id": "wrong", "input": {"terms": [2, 2]}, "output": {"sum": 5}},
]


@pytest.fixture
def client(phoenix):
    return Client(base_url=phoenix.url, api_key=phoenix.api_key)


def add(input):  # noqa: A002 - the client binds arguments by name
    return sum(input["terms"])


def correct(output, expected):
    return output == expected["sum"]


def scores(experiment):
    outputs = {run["id"]: run["output"] for run in experiment["task_runs"]}
    return {
        outputs[each.experiment_run_id]: each.result["score"]
        for each in experiment["evaluation_runs"]
    }


def test_run_an_experiment_with_evaluators_and_read_it_back(phoenix, client):
    dataset = client.datasets.create_dataset(name=unique(), examples=SUMS)

    ran = client.experiments.run_experiment(dataset=dataset, task=add, evaluators=[correct])

    read = client.experiments.get_experiment(experiment_id=ran["experiment_id"])
    assert scores(ran) == {3: 1, 4: 0}
    assert sorted(run["output"] for run in read["task_runs"]) == [3, 4]
    assert sorted(each.result["score"] for each in read["evaluation_runs"]) == [0, 1]
    assert eventually(lambda: phoenix.span_count(read["task_runs"][0]["trace_id"])) == 1


def test_resume_fills_in_runs_and_evaluations(phoenix, client):
    dataset = client.datasets.create_dataset(name=unique(), examples=SUMS)
    experiment = client.experiments.create(dataset_id=dataset.id)["id"]

    client.experiments.resume_experiment(experiment_id=experiment, task=add, evaluators=[correct])

    assert {
        run["output"]: phoenix.annotations(run["id"], "score") for run in phoenix.runs(experiment)
    } == {3: [{"score": 1}], 4: [{"score": 0}]}


def test_create_a_dataset_from_a_csv_file(phoenix, client, tmp_path):
    easy, short, table = unique(), unique(), tmp_path / "sums.csv"
    table.write_text(
        f'id,question,answer,split\na,"1,\né",2,"[""{easy}"",""{short}""]"\nb,why, ,{easy}\n',
        encoding="utf-8",
    )

    dataset = client.datasets.create_dataset(
        name=unique(),
        csv_file_path=table,
        input_keys=["question"],
        output_keys=["answer"],
        split_key="split",
        example_id_key="id",
    )

    assert dataset.description == "sums.csv"
    assert [(each["id"], each["input"], each["output"]) for each in dataset.examples] == [
        ("a", {"question": "1,\né"}, {"answer": "2"}),
        ("b", {"question": "why"}, {}),
    ]
    assert list(phoenix.examples(dataset.id, split=easy)) == ["a", "b"]
    assert list(phoenix.examples(dataset.id, split=short)) == ["a"]


async def test_log_and_read_spans(phoenix, project, trace_id):
    client = AsyncClient(base_url=phoenix.url, api_key=phoenix.api_key)
    span = rest_span(trace_id, attributes={"input.value": "Hello"})

    logged = await client.spans.log_spans(project_identifier=project, spans=[span])

    assert logged == {"total_received": 1, "total_queued": 1}
    eventually(lambda: phoenix.span_count(trace_id))
    [read] = await client.spans.get_spans(project_identifier=project, trace_ids=[trace_id])
    assert {key: read[key] for key in span} == span


def test_the_opentelemetry_exporter(phoenix, project):
    exporter = OTLPSpanExporter(
        f"{phoenix.url}/v1/traces",
        headers={"authorization": f"Bearer {phoenix.api_key}"} if phoenix.api_key else None,
        compression=Compression.Gzip,
    )
    provider = TracerProvider(resource=Resource({"openinference.project.name": project}))
    provider.add_span_processor(BatchSpanProcessor(exporter))
    tracer = provider.get_tracer("contract")

    with tracer.start_as_current_span("parent") as root, tracer.start_as_current_span("child"):
        trace_id = f"{root.get_span_context().trace_id:032x}"
    provider.shutdown()

    eventually(lambda: phoenix.span_count(trace_id) == 2)
    parent, child = phoenix.spans(project)
    assert (child["name"], child["parent_id"]) == ("child", parent["context"]["span_id"])
