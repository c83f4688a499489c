"""Annotations: the scores that Phoenix's lists of traces show."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import batched
from typing import TypedDict

from phoenix_harbor.errors import TooLarge
from phoenix_harbor.model.payloads import Score
from phoenix_harbor.model.records import Json
from phoenix_harbor.phoenix.replies import Data
from phoenix_harbor.phoenix.routes.traces import TraceRoutes
from phoenix_harbor.secrets.marks import Unmasked

_IN_A_REQUEST = 500
# Keeps our annotations apart from a user's own of the same name.
_IDENTIFIER = "phoenix-harbor"
# Phoenix 15's list of traces shows and filters only the root span's annotations.
_FIRST_TO_LIST_TRACE_ANNOTATIONS = 20


@dataclass(frozen=True, slots=True, kw_only=True)
class TraceScores:
    """The scores that a stored trace should have."""

    trace_id: str
    root_id: bytes
    scores: Sequence[Score]
    is_new: bool  # so it cannot have any yet


class _Annotation(TypedDict):
    """An annotation, of which only the key is read."""

    name: str
    identifier: str


class _Annotated(TypedDict):
    """A trace, of which only the size and the annotations are read."""

    numSpans: int
    traceAnnotations: list[_Annotation]


class AnnotationRoutes(TraceRoutes):
    """The part of the client that annotates traces."""

    async def annotate(self, traces: Sequence[TraceScores]) -> None:
        """Writes what is missing, in bulk. A trial's scores never change, so names are enough."""
        stored = await self._annotated([trace.trace_id for trace in traces if not trace.is_new])
        missing = [
            (trace, _fields(score))
            for trace in traces
            for score in self._lacking(stored.get(trace.trace_id), trace.scores)
        ]
        for group in batched(missing, _IN_A_REQUEST):
            # These go first, because only the traces' own are read back.
            if self._major_version < _FIRST_TO_LIST_TRACE_ANNOTATIONS:
                on_roots = [new | {"span_id": Unmasked(t.root_id.hex())} for t, new in group]
                await self._write_annotations("/v1/span_annotations", on_roots)
            on_traces = [new | {"trace_id": Unmasked(t.trace_id)} for t, new in group]
            await self._write_annotations("/v1/trace_annotations", on_traces)

    async def sizes_if_annotated(self, scores: Mapping[str, Sequence[Score]]) -> dict[str, int]:
        """By trace id, the number of spans in each trace that has all of its scores."""
        return {
            trace_id: trace["numSpans"]
            for trace_id, trace in (await self._annotated(list(scores))).items()
            if trace and not self._lacking(trace, scores[trace_id])
        }

    async def _annotated(self, trace_ids: Sequence[str]) -> dict[str, _Annotated | None]:
        fields = "numSpans traceAnnotations{name identifier}"
        return await self._of_traces(dict[str, _Annotated | None], fields, trace_ids)

    def _lacking(self, trace: _Annotated | None, scores: Sequence[Score]) -> list[Score]:
        stored = trace["traceAnnotations"] if trace else ()
        names = {one["name"] for one in stored if one["identifier"] == _IDENTIFIER}
        return [score for score in scores if self.as_sent(score.name) not in names]

    async def _write_annotations(self, path: str, annotations: list[Json]) -> None:
        body = {"data": annotations}
        try:
            await self._json(Data[list[Json]], "POST", path, params={"sync": "true"}, json=body)
        except TooLarge:
            if not (half := len(annotations) // 2):
                raise
            await self._write_annotations(path, annotations[:half])
            await self._write_annotations(path, annotations[half:])


def _fields(score: Score) -> Json:
    return {
        "name": score.name,
        "identifier": Unmasked(_IDENTIFIER),
        "annotator_kind": score.annotator,
        "result": {"score": Unmasked(score.value), "label": score.label},
    }
