import pytest

from tests.contract.client import END, START, data, said, unknown_id

EVALUATION = "name annotatorKind score label explanation error metadata"


@pytest.fixture
def run(phoenix, setup):
    return data(phoenix.run(setup.experiment, setup.a))["id"]


@pytest.mark.parametrize("output", [None, [1, {"text": "é"}]])
def test_run_shape_with_times_in_utc(phoenix, setup, output):
    posted = phoenix.run(
        setup.experiment,
        setup.a,
        output=output,
        trace_id="not checked",
        start_time="2026-01-02T05:04:05+02:00",
    )

    assert phoenix.runs(setup.experiment) == [
        {
            "id": data(posted)["id"],
            "experiment_id": setup.experiment,
            "dataset_example_id": setup.a,
            "repetition_number": 1,
            "output": output,
            "error": None,
            "trace_id": "not checked",
            "start_time": START,
            "end_time": END,
        }
    ]


def test_a_successful_run_cannot_be_replaced(phoenix, setup, run):
    before = phoenix.runs(setup.experiment)

    assert said(phoenix.run(setup.experiment, setup.a, trace_id="late")) == (
        409,
        f"Experiment run {run} already exists with a successful result and cannot be updated",
    )
    assert phoenix.run(setup.experiment, setup.a, output="\ud800").status_code == 409
    assert phoenix.runs(setup.experiment) == before


@pytest.mark.parametrize("error", ["boom", ""])
def test_a_failed_run_is_replaced_and_keeps_its_id(phoenix, setup, error):
    run = data(phoenix.run(setup.experiment, setup.a, error=error, trace_id="old"))["id"]
    phoenix.evaluate(run, "reward")
    phoenix.evaluate(run, "opinion", annotator_kind="HUMAN")

    assert data(phoenix.run(setup.experiment, setup.a, output="again"))["id"] == run

    [stored] = phoenix.runs(setup.experiment)
    assert (stored["output"], stored["error"], stored["trace_id"]) == ("again", None, None)
    lost = phoenix.profile.replacing_a_run_deletes_evaluations
    names = [each["name"] for each in phoenix.annotations(run)]
    assert names == (["opinion"] if lost else ["reward", "opinion"])


def test_plan_membership_and_time_order_are_unchecked(phoenix, setup):
    stranger = phoenix.set_up().a

    posted = phoenix.run(
        setup.experiment, stranger, repetition_number=9, start_time=END, end_time=START
    )

    assert posted.status_code == 200


def test_runs_are_listed_newest_first_and_whole_unless_limited(phoenix, setup):
    ids = [
        data(phoenix.run(setup.experiment, setup.a, repetition_number=number))["id"]
        for number in (2, 3, 1)
    ][::-1]

    pages = phoenix.pages(f"/v1/experiments/{setup.experiment}/runs", limit=2)

    assert [run["id"] for run in phoenix.runs(setup.experiment)] == ids
    assert [[run["id"] for run in page] for page in pages] == [ids[:2], ids[2:]]


def test_an_unknown_reference_is_500_and_a_mistyped_one_404(phoenix, setup):
    crash = (500, "Internal Server Error")

    assert said(phoenix.run(unknown_id("Experiment"), setup.a)) == crash
    assert said(phoenix.run(setup.experiment, unknown_id("DatasetExample"))) == crash
    assert said(phoenix.run(setup.experiment, "a")) == crash
    assert said(phoenix.evaluate(unknown_id("ExperimentRun"))) == crash
    assert said(phoenix.run(setup.experiment, setup.dataset)) == (
        404,
        f"DatasetExample with ID {setup.dataset} does not exist",
    )
    assert said(phoenix.evaluate(setup.a)) == (
        404,
        f"ExperimentRun with ID {setup.a} does not exist",
    )


def test_required_fields_of_a_run(phoenix, setup):
    response = phoenix.post(f"/v1/experiments/{setup.experiment}/runs", {"repetition_number": 0})

    assert response.status_code == 422
    assert [(each["loc"][1], each["type"]) for each in response.json()["detail"]] == [
        ("dataset_example_id", "missing"),
        ("output", "missing"),
        ("repetition_number", "greater_than"),
        ("start_time", "missing"),
        ("end_time", "missing"),
    ]


def test_an_evaluation_of_the_same_name_replaces_every_field(phoenix, run):
    result = {"score": 0.5, "label": "half", "explanation": "Why"}
    first = phoenix.evaluate(run, result=result, metadata={"k": 1})
    full = {"name": "reward", "annotatorKind": "CODE", "error": None}
    assert phoenix.annotations(run, EVALUATION) == [full | result | {"metadata": {"k": 1}}]

    second = phoenix.evaluate(run, annotator_kind="LLM", result=None, error="boom")

    assert data(second) == data(first)
    assert phoenix.annotations(run, EVALUATION) == [
        dict.fromkeys(EVALUATION.split())
        | {"name": "reward", "annotatorKind": "LLM", "error": "boom", "metadata": {}}
    ]


def test_an_evaluation_needs_a_result_or_an_error_but_no_score(phoenix, run):
    neither = phoenix.evaluate(run, result=None)

    assert neither.status_code == 422
    [problem] = neither.json()["detail"]
    assert problem["msg"] == "Value error, Either 'result' or 'error' must be provided"
    assert phoenix.evaluate(run, annotator_kind="code").status_code == 422
    assert phoenix.evaluate(run, "empty", result={}).status_code == 200
    assert phoenix.evaluate(run, "labelled", result={"label": "excluded"}).status_code == 200


def test_metadata_inside_the_result(phoenix, run):
    phoenix.evaluate(run, result={"metadata": {"a": 1, "b": 1}}, metadata={"b": 2})

    merged = {"a": 1} if phoenix.profile.merges_result_metadata else {}
    assert phoenix.annotations(run, "metadata") == [{"metadata": merged | {"b": 2}}]
