"""Datasets, their versions and their splits."""

from collections.abc import Sequence
from typing import Any, TypedDict

from phoenix_harbor.errors import TooLarge
from phoenix_harbor.model.payloads import NO_VERSION, Dataset, DatasetVersion, Example
from phoenix_harbor.model.records import Json
from phoenix_harbor.phoenix.replies import Data, Page
from phoenix_harbor.phoenix.session import PAGE, Session, ignoring_status
from phoenix_harbor.secrets.marks import Unmasked

_WHOLE_DATASET_SECONDS = 300


class _Dataset(TypedDict):
    """A dataset, as REST gives it."""

    id: str
    name: str
    description: str | None
    created_at: str


class _VersionId(TypedDict):
    """A dataset version, of which only the id is read."""

    version_id: str


class _Example(TypedDict):
    """An example, as one version holds it."""

    id: str
    node_id: str
    input: Json
    output: Json
    metadata: Json


class _Version(TypedDict):
    """A dataset version with its examples."""

    version_id: str
    examples: list[_Example]


class _Count(TypedDict):
    """A dataset, with the number of its experiments."""

    id: str
    experimentCount: int


class _Counts(TypedDict):
    """One page of every dataset's count."""

    datasets: Page[_Count]


class DatasetRoutes(Session):
    """The part of the client that reads and writes datasets."""

    async def dataset(self, name: str) -> Dataset | None:
        reply = await self._json(Data[list[_Dataset]], "GET", "/v1/datasets", params={"name": name})
        return next(map(_dataset, reply["data"]), None)

    async def dataset_with_id(self, dataset_id: str) -> Dataset:
        reply = await self._json(Data[_Dataset], "GET", f"/v1/datasets/{dataset_id}")
        return _dataset(reply["data"])

    async def experiment_counts(self) -> dict[str, int]:
        """By the id of every dataset."""
        query = f"""query($after: String) {{ datasets(first: 1000, after: $after) {{
            {PAGE} edges {{ node {{ id experimentCount }} }} }} }}"""
        counts: dict[str, int] = {}
        after = None
        while True:
            page = (await self._graphql(_Counts, query, after=after))["datasets"]
            counts |= {e["node"]["id"]: e["node"]["experimentCount"] for e in page["edges"]}
            if not page["pageInfo"]["hasNextPage"]:
                return counts
            after = page["pageInfo"]["endCursor"]

    async def version_ids(self, dataset_id: str, limit: int) -> list[str]:
        """Newest first."""
        path = f"/v1/datasets/{dataset_id}/versions"
        reply = await self._json(Data[list[_VersionId]], "GET", path, params={"limit": limit})
        return [version["version_id"] for version in reply["data"]]

    async def latest_version(self, dataset_id: str) -> DatasetVersion:
        newest = await self.version_ids(dataset_id, 1)
        return await self.version(dataset_id, newest[0]) if newest else NO_VERSION

    async def version(self, dataset_id: str, version_id: str) -> DatasetVersion:
        reply = await self._json(
            Data[_Version],
            "GET",
            f"/v1/datasets/{dataset_id}/examples",
            params={"version_id": version_id},
            patience=_WHOLE_DATASET_SECONDS,
        )
        examples = {example["id"]: Example(**example) for example in reply["data"]["examples"]}
        return DatasetVersion(id=reply["data"]["version_id"], examples=examples)

    async def append(self, name: str, description: str, examples: Sequence[Example]) -> str:
        """Adds or edits examples, in parts if a gateway asks for that. Returns the version's id."""
        try:
            return await self._upload(name, description, examples, "append")
        except TooLarge as error:
            if len(examples) == 1:
                raise TooLarge(
                    f"The task {examples[0].id!r} is too large for the gateway in front of "
                    "Phoenix. Raise its limit on a request's size, or shorten the task's "
                    f"instruction or reference output. {error}",
                    error.status,
                ) from error
        middle = len(examples) // 2
        await self.append(name, description, examples[:middle])
        return await self.append(name, description, examples[middle:])

    async def replace_examples(self, name: str, description: str, kept: Sequence[Example]) -> str:
        """Deletes every example that is not sent, all in one version, whose id it returns."""
        return await self._upload(name, description, kept, "update")

    async def delete_examples(self, dataset_id: str, node_ids: Sequence[str]) -> None:
        """Phoenix refuses to delete an example twice, so each try first looks at what is left."""
        mutation = """mutation($input: DeleteDatasetExamplesInput!) {
            deleteDatasetExamples(input: $input) { dataset { id } } }"""

        async def attempt() -> None:
            path = f"/v1/datasets/{dataset_id}/examples"
            reply = await self._transport.json(
                Data[_Version], "GET", path, patience=_WHOLE_DATASET_SECONDS
            )
            if left := {example["node_id"] for example in reply["data"]["examples"]} & {*node_ids}:
                given = {"exampleIds": sorted(left)}
                await self._transport.graphql(dict[str, Any], mutation, input=given)

        await self._retrying(attempt)

    async def ensure_split(self, name: str, description: str, node_ids: Sequence[str]) -> None:
        """Unlike an upload, this cannot undo another writer's splits."""
        mutation = """mutation($input: CreateDatasetSplitWithExamplesInput!) {
            createDatasetSplitWithExamples(input: $input) { datasetSplit { id } } }"""
        split = {"name": name, "description": description, "color": "#8899aa"}
        with ignoring_status(409):
            await self._graphql(dict[str, Any], mutation, input=split | {"exampleIds": node_ids})

    async def _upload(
        self, name: str, description: str, examples: Sequence[Example], action: str
    ) -> str:
        """Sending no splits leaves every example's splits alone."""

        def part(example: Example, value: Json) -> object:
            # An example that came from Phoenix may be a user's own, and goes back unchanged.
            return Unmasked(value) if example.node_id else value

        body = {
            "name": Unmasked(name),
            "action": action,
            "description": description,
            "example_ids": Unmasked([example.id for example in examples]),
            "inputs": [part(example, example.input) for example in examples],
            "outputs": [part(example, example.output) for example in examples],
            "metadata": [part(example, example.metadata) for example in examples],
        }

        async def send() -> str:
            path = "/v1/datasets/upload?sync=true"
            reply = await self._json(
                Data[_VersionId], "POST", path, json=body, patience=_WHOLE_DATASET_SECONDS
            )
            return reply["data"]["version_id"]

        with ignoring_status(409):
            return await send()
        # Another job created the dataset at the same moment.
        return await send()


def _dataset(reply: _Dataset) -> Dataset:
    return Dataset(
        id=reply["id"],
        name=reply["name"],
        description=reply["description"] or "",
        created_at=reply["created_at"],
    )
