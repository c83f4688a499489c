"""Runs and their scores, which Phoenix calls evaluations."""

import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import datetime
from itertools import count
from typing import Any, TypedDict

from phoenix_harbor.errors import Refused, TooLarge
from phoenix_harbor.model import lenient
from phoenix_harbor.model.payloads import Run, Score, StoredRun
from phoenix_harbor.model.records import Interval, Json
from phoenix_harbor.phoenix.replies import Data, Edges, Id, Paged
from phoenix_harbor.phoenix.session import PAGE, Session
from phoenix_harbor.phoenix.shortening import ever_shorter
from phoenix_harbor.secrets.marks import Unmasked

# Runs before each try of a write, and raises to prevent it. It is told if the try is a retry.
type Guard = Callable[[bool], Awaitable[None]]

_RUNS_IN_A_PAGE = 2000
_RUN_FIELDS = """
    id repetitionNumber traceId error output startTime endTime example { id }
    annotations(first: 10000) { edges { node { name score label metadata annotatorKind } } }
"""


class RunExists(Refused):
    """A refusal because a successful run holds this place, and Phoenix never changes one."""

    def __init__(self, message: str, run_id: str) -> None:
        super().__init__(message, 409)
        self.run_id = run_id


class _Score(TypedDict):
    """An evaluation, as GraphQL gives it."""

    name: str
    score: float | None
    label: str | None
    metadata: Any
    annotatorKind: str


class _Run(TypedDict):
    """A run with its evaluations, as GraphQL gives it."""

    id: str
    repetitionNumber: int
    traceId: str | None
    error: str | None
    output: Any
    startTime: datetime
    endTime: datetime
    example: Id
    annotations: Edges[_Score]


class _ListedRun(TypedDict):
    """A run, as REST lists it."""

    dataset_example_id: str
    repetition_number: int
    trace_id: str | None
    error: str | None
    start_time: datetime
    end_time: datetime


class _Start(TypedDict):
    """A run, of which only the repetition and the start are read."""

    repetitionNumber: int
    startTime: datetime


class RunRoutes(Session):
    """The part of the client that reads and writes runs and scores."""

    async def runs(self, experiment_id: str) -> list[StoredRun]:
        query = f"""query($id: ID!, $after: String) {{ found: node(id: $id) {{ ... on Experiment {{
            page: runs(first: 500, after: $after) {{
                {PAGE} edges {{ node {{ {_RUN_FIELDS} }} }} }} }} }} }}"""
        return [_stored(node) async for node in self._paged(Paged[_Run], query, id=experiment_id)]

    async def runs_without_scores(self, experiment_id: str) -> list[Run]:
        """Many times quicker than `runs`. Their outputs are not kept either."""
        path = f"/v1/experiments/{experiment_id}/runs"
        runs: list[Run] = []
        params: Json = {"limit": _RUNS_IN_A_PAGE}
        while True:
            reply = await self._json(Data[list[_ListedRun]], "GET", path, params=params)
            runs += map(_listed, reply["data"])
            if not reply.get("next_cursor"):
                return runs
            params["cursor"] = reply["next_cursor"]

    async def run_starts_in_one_try(
        self, experiment_id: str, example_node_id: str
    ) -> dict[int, datetime]:
        """Of one example's runs, by repetition. For a check inside another request's try."""
        query = """query($example: ID!, $id: ID!) { node(id: $example) { ... on DatasetExample {
            runs: experimentRuns(experimentIds: [$id], first: 1000000) {
                edges { node { repetitionNumber startTime } } } } } }"""
        reply = await self._transport.graphql(
            dict[str, dict[str, Edges[_Start]]], query, example=example_node_id, id=experiment_id
        )
        runs = (edge["node"] for edge in reply["node"]["runs"]["edges"])
        return {run["repetitionNumber"]: run["startTime"] for run in runs}

    async def run(self, run_id: str) -> StoredRun:
        query = (
            f"query($id: ID!) {{ node(id: $id) {{ ... on ExperimentRun {{ {_RUN_FIELDS} }} }} }}"
        )
        return _stored((await self._graphql(dict[str, _Run], query, id=run_id))["node"])

    async def put_run(self, experiment_id: str, run: Run, guard: Guard) -> str:
        """Returns the run's id. It replaces a failed run in the same place."""
        body = {
            "dataset_example_id": run.example_node_id,
            "repetition_number": run.repetition,
            "output": run.output,
            **_given(error=run.error, trace_id=run.trace_id),
            **_times(run.time),
        }
        try:
            return await self._put("run", f"/v1/experiments/{experiment_id}/runs", body, guard)
        except Refused as error:
            holder = re.search(r"run (\S+) already exists", str(error))
            if error.status == 409 and holder:
                raise RunExists(str(error), holder[1]) from error
            raise

    async def put_score(self, run_id: str, score: Score, time: Interval, guard: Guard) -> None:
        body = {
            "experiment_run_id": run_id,
            "name": score.name,
            "annotator_kind": score.annotator,
            "result": {
                "score": Unmasked(score.value),
                **_given(label=score.label, explanation=score.explanation),
            },
            "metadata": score.metadata,
            **_times(time),
        }
        await self._put("score", "/v1/experiment_evaluations", body, guard)

    async def _put(self, kind: str, path: str, body: Json, guard: Guard) -> str:
        """A record that a gateway finds too large is shortened, which beats losing it."""
        try:
            return await self._post(kind, path, body, guard)
        except TooLarge as error:
            refusal = error
        for shorter in ever_shorter(self.as_sent(body)):
            with suppress(TooLarge):
                return await self._post(kind, path, Unmasked(shorter), guard)
        raise refusal

    async def _post(self, kind: str, path: str, body: object, guard: Guard) -> str:
        tries = count()

        async def attempt() -> Data[Id]:
            await guard(next(tries) > 0)
            return await self._transport.json(Data[Id], "POST", path, json=body)

        return (await self._writing(kind, attempt))["data"]["id"]


def _given(**fields: str | None) -> Json:
    """Phoenix takes a field that is left out as empty, also when it replaces a record."""
    return {name: value for name, value in fields.items() if value is not None}


def _times(time: Interval) -> Json:
    return {"start_time": time.start.isoformat(), "end_time": time.end.isoformat()}


def _listed(reply: _ListedRun) -> Run:
    return Run(
        example_node_id=reply["dataset_example_id"],
        repetition=reply["repetition_number"],
        output=None,
        error=reply["error"],
        trace_id=reply["trace_id"],
        time=Interval(reply["start_time"], reply["end_time"]),
    )


def _stored(reply: _Run) -> StoredRun:
    run = Run(
        example_node_id=reply["example"]["id"],
        repetition=reply["repetitionNumber"],
        output=reply["output"],
        error=reply["error"],
        trace_id=reply["traceId"],
        time=Interval(reply["startTime"], reply["endTime"]),
    )
    scores = (
        Score(
            name=node["name"],
            value=node["score"],
            label=node["label"],
            metadata=lenient.mapping(node["metadata"]),
            annotator=node["annotatorKind"],
        )
        for node in (edge["node"] for edge in reply["annotations"]["edges"])
    )
    return StoredRun(id=reply["id"], run=run, scores={score.name: score for score in scores})
