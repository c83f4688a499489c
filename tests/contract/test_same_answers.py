"""Random sequences of calls get the same answers from the fake and from a real server."""

import json
import math
from hashlib import sha256

import pytest
from hypothesis import Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from phoenix_harbor_fakes.phoenix import FakePhoenix
from tests.contract.client import Phoenix, data, nodes, otlp_span, unique
from tests.contract.twins import Pair, Twins

# Few names, so that calls collide. An index picks among the records made so far.
index = st.integers(0, 5)
small = st.integers(0, 2)
text = st.sampled_from(["", "x", " é ", "→", "a\0b"])
scalar = st.one_of(text, st.sampled_from([1, 1.0, True, 2.5, -7, math.inf]))
value = st.recursive(
    scalar | st.none(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("kl"), inner),
    max_leaves=3,
)
content = st.sampled_from([{}, {"q": 1}, {"q": 1.0}, {"q": True}, {"q": [1, None], "r": "é"}])
row = st.tuples(st.sampled_from([*"abcd", None]), content, content, st.sets(small, max_size=2))
key = st.lists(st.sampled_from(["a", "b", "0", "2", " 02"]), min_size=1, max_size=3).map(".".join)
attributes = st.builds(
    lambda plain, special: plain | special,
    st.dictionaries(key, scalar | st.lists(scalar, max_size=2), max_size=4),
    st.fixed_dictionaries(
        {},
        optional={
            "metadata": value.map(json.dumps),
            "input.value": scalar,
            "openinference.span.kind": st.sampled_from(["LLM", "tool", "odd"]),
            "llm.token_count.prompt": st.sampled_from([3, "4", "many", 2**31]),
        },
    ),
)
span = st.tuples(small, index, st.none() | index, st.none() | small, attributes)

RUNS = """name description metadata runs{edges{node{id repetitionNumber traceId error output
    example{id} annotations{edges{node{
    name score label explanation error metadata annotatorKind}}}}}}"""


def pick(records, position):
    return records[position % len(records)]


def send_upload(phoenix, body):
    response = phoenix.post("/v1/datasets/upload", body, sync=1)
    if not response.is_success:
        return response
    uploaded = data(response)
    if not (uploaded["num_created_examples"] or uploaded["num_deleted_examples"]):
        # If it makes no version, Phoenix on SQLite names any of those from the latest second.
        del uploaded["version_id"]
    return uploaded


def read_export(phoenix, experiment):
    response = phoenix.get(f"/v1/experiments/{experiment}/json")
    if not response.is_success:
        return response
    # The order of a run's annotations is up to the database.
    return [
        each | {"annotations": {note["name"]: note for note in each["annotations"]}}
        for each in response.json()
    ]


def read_splits(phoenix, dataset):
    found = phoenix.node(dataset, "Dataset", "examples{edges{node{id datasetSplits{name}}}}")
    return [
        (each["id"], sorted(split["name"] for split in each["datasetSplits"]))
        for each in nodes(found["examples"])
    ]


def read_pages(phoenix, template, id_, **params):
    first = phoenix.get(template.format(id_), **params)
    return phoenix.pages(template.format(id_), **params) if first.is_success else first


class SameAnswers(RuleBasedStateMachine):
    def __init__(self, fake, real):
        super().__init__()
        self.twins = Twins(fake, real)
        self.space = unique()  # keeps apart the sequences that share the real server
        self.datasets, self.versions, self.examples = [], [], []
        self.experiments, self.runs = [], []

    def name(self, kind, number):
        return f"{self.space}-{kind}-{number}"

    def hex_id(self, kind, number, length):
        return sha256(self.name(kind, number).encode()).hexdigest()[:length]

    def trace_id(self, number):
        return self.hex_id("trace", number, 32)

    @staticmethod
    def remember(records, pair):
        if pair and pair not in records:
            records.insert(0, pair)

    @initialize()
    def begin(self):
        self.upload(0, "create", [("a", {}, {}, {0}), ("b", {"q": 1}, {}, set())], True)
        self.create_experiment(0, None, None, 2, "first", {})
        self.post_run(0, 0, 1, None, "boom", None)
        self.evaluate(0, "reward", "CODE", {"score": 1}, None, None)

    @rule(
        dataset=st.integers(0, 1),
        action=st.sampled_from(["update", "append", "create"]),
        rows=st.lists(row, max_size=4, unique_by=lambda each: each[0] or object()),
        with_splits=st.booleans(),
    )
    def upload(self, dataset, action, rows, with_splits):
        ids, inputs, outputs, splits = ([each[column] for each in rows] for column in range(4))
        body = {"name": self.name("dataset", dataset), "action": action, "example_ids": ids}
        body |= {"inputs": inputs, "outputs": outputs}
        if with_splits:
            body["splits"] = [[self.name("split", n) for n in each] for each in splits]
        answers = self.twins.ask(send_upload, body)
        if "dataset_id" not in answers[0]:
            return
        made = Pair(each["dataset_id"] for each in answers)
        self.remember(self.datasets, made)
        listed = self.twins.ask(
            lambda server, id_: data(server.get(f"/v1/datasets/{id_}/examples")), made
        )
        self.remember(self.versions, Pair(each["version_id"] for each in listed))
        for both in zip(*(each["examples"] for each in listed), strict=True):
            self.remember(self.examples, Pair(example["node_id"] for example in both))
        self.twins.ask(read_splits, made)

    @rule(dataset=index, version=index, split=st.none() | small)
    def read_dataset(self, dataset, version, split):
        dataset = pick(self.datasets, dataset)
        self.twins.ask(lambda server, id_: server.get(f"/v1/datasets/{id_}"), dataset)
        self.twins.ask(
            lambda server, id_, **params: server.get(f"/v1/datasets/{id_}/examples", **params),
            dataset,
            version_id=pick(self.versions, version),
            split=[] if split is None else self.name("split", split),
        )
        for listing in ("versions", "experiments"):
            self.twins.ask(read_pages, f"/v1/datasets/{{}}/{listing}", dataset, limit=2)

    @rule(
        dataset=index,
        version=st.none() | index,
        splits=st.none() | st.lists(small, max_size=2, unique=True),
        repetitions=st.integers(1, 3),
        name=st.sampled_from(["plain", "é", "→"]),
        metadata=st.dictionaries(text, value, max_size=2),
    )
    def create_experiment(self, dataset, version, splits, repetitions, name, metadata):
        made = self.twins.created(
            "id",
            Phoenix.create_experiment,
            pick(self.datasets, dataset),
            version_id=None if version is None else pick(self.versions, version),
            splits=splits and [self.name("split", number) for number in splits],
            repetitions=repetitions,
            name=name,
            metadata=metadata,
        )
        self.remember(self.experiments, made)

    @rule(
        experiment=index, metadata=st.none() | content, delete=st.sampled_from([False] * 3 + [True])
    )
    def change_experiment(self, experiment, metadata, delete):
        self.twins.ask(
            lambda server, id_: server.post(
                f"/v1/experiments/{id_}", {"metadata": metadata}, "DELETE" if delete else "PATCH"
            ),
            pick(self.experiments, experiment),
        )

    @rule(
        experiment=index,
        example=index,
        repetition=st.integers(1, 2),
        output=value,
        error=st.none() | text,
        trace=st.none() | small,
    )
    def post_run(self, experiment, example, repetition, output, error, trace):
        experiment = pick(self.experiments, experiment)
        made = self.twins.created(
            "id",
            Phoenix.run,
            experiment,
            pick(self.examples, example),
            repetition_number=repetition,
            output=output,
            error=error,
            trace_id=None if trace is None else self.trace_id(trace),
        )
        self.remember(self.runs, made)
        self.twins.ask(read_pages, "/v1/experiments/{}/runs", experiment, limit=3)

    @rule(
        run=index,
        name=st.sampled_from(["reward", "infra_ok"]),
        kind=st.sampled_from(["CODE", "HUMAN"]),
        result=st.none()
        | st.fixed_dictionaries(
            {}, optional={"score": st.sampled_from([0, 0.5, math.nan, math.inf]), "label": text}
        ),
        error=st.none() | text,
        metadata=st.none() | content,
    )
    def evaluate(self, run, name, kind, result, error, metadata):
        fields = {"annotator_kind": kind, "result": result, "error": error, "metadata": metadata}
        self.twins.ask(Phoenix.evaluate, pick(self.runs, run), name, **fields)

    @rule(experiment=index)
    def read_experiment(self, experiment):
        experiment = pick(self.experiments, experiment)
        [found, _] = self.twins.ask(
            lambda server, id_: server.get(f"/v1/experiments/{id_}"), experiment
        )
        self.twins.ask(read_export, experiment)
        self.twins.ask(read_pages, "/v1/experiments/{}/incomplete-runs", experiment, limit=2)
        self.twins.ask(
            read_pages,
            "/v1/experiments/{}/incomplete-evaluations",
            experiment,
            evaluation_name=["reward", "infra_ok"],
        )
        if found["status"] == 200:
            self.twins.ask(Phoenix.node, experiment, "Experiment", RUNS)

    @rule(project=st.integers(0, 1), spans=st.lists(span, min_size=1, max_size=4))
    def export(self, project, spans):
        project = self.name("project", project)
        built = [
            otlp_span(
                self.trace_id(trace),
                given | ({} if session is None else {"session.id": self.name("session", session)}),
                span_id=self.hex_id("span", number, 16),
                # A cycle of parents can hang the real server.
                parent_id=""
                if parent is None or parent >= number
                else self.hex_id("span", parent, 16),
                second=number,
            )
            for trace, number, parent, session, given in spans
        ]
        self.twins.ask(Phoenix.store, project, built)
        self.twins.ask(read_pages, "/v1/projects/{}/spans", project, limit=3)
        self.twins.ask(Phoenix.get, f"/v1/projects/{project}/traces", include_spans=True)
        session = self.name("session", 0)
        self.twins.ask(Phoenix.get, f"/v1/projects/{project}/traces", session_identifier=session)

    @rule(trace=small)
    def delete_trace(self, trace):
        self.twins.ask(Phoenix.span_count, self.trace_id(trace))
        self.twins.ask(Phoenix.post, f"/v1/traces/{self.trace_id(trace)}", None, "DELETE")

    def teardown(self):
        for position in range(len(self.experiments)):
            self.read_experiment(position)


@pytest.mark.parametrize(
    ("sequences", "random_seed"),
    [pytest.param(4, 0, id="short"), pytest.param(60, 1, id="long", marks=pytest.mark.slow)],
)
def test_random_calls_get_the_same_answers(reference, sequences, random_seed):
    with (
        FakePhoenix(reference.version, database=reference.database) as fake,
        Phoenix(fake.url, reference.database) as twin,
    ):
        run_state_machine_as_test(
            seed(random_seed)(lambda: SameAnswers(twin, reference)),
            # Shrinking against a real server takes many minutes.
            settings=settings(
                max_examples=sequences, stateful_step_count=25, phases=[Phase.generate]
            ),
        )
