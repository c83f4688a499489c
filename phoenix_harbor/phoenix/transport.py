"""One try of one request. This is the exit to the wire, so JSON bodies are masked here."""

import asyncio
import json
import logging
from functools import cache
from typing import Any

import httpx
from pydantic import TypeAdapter, ValidationError

from phoenix_harbor.config.connection import Connection
from phoenix_harbor.errors import BadOption, Unavailable
from phoenix_harbor.phoenix.failures import AnswerJudge, is_a_page
from phoenix_harbor.phoenix.replies import GraphQLReply
from phoenix_harbor.secrets.masker import Masker

logger = logging.getLogger(__name__)

_CONNECTIONS = 16
_CONNECT_SECONDS = 10


class Transport:
    """Sends requests to one server. It raises our errors, and checks the shape of each reply."""

    def __init__(
        self,
        connection: Connection,
        masker: Masker,
        timeout: float,
        http: httpx.AsyncBaseTransport | None = None,
    ) -> None:
        masker.learn(connection.secrets)
        self.judge = AnswerJudge(connection)
        self._url = connection.url
        self._masker = masker
        self._timeout = timeout
        # Requests wait here, because httpx's pool rescans all that wait in it on every event.
        self._turns = asyncio.Semaphore(_CONNECTIONS)
        try:
            self._client = httpx.AsyncClient(
                base_url=connection.url,
                headers=connection.headers,
                auth=connection.login,
                transport=http,
                # Plain HTTP needs no certificates. None puts off loading them, and still verifies.
                verify=self._url.startswith("https:") or None,  # type: ignore[arg-type]
            )
        except (ImportError, ValueError, OSError, httpx.InvalidURL) as error:
            raise BadOption(
                f"Cannot set up HTTP ({error}). Check ALL_PROXY, HTTP_PROXY, HTTPS_PROXY, "
                "SSL_CERT_FILE and SSL_CERT_DIR."
            ) from error
        # These two only repeat HTTP's defaults, and most of our requests are small.
        for name in {"accept", "connection"} - connection.headers.keys():
            del self._client.headers[name]

    async def aclose(self) -> None:
        await self._client.aclose()

    async def send(
        self, method: str, path: str, *, patience: float | None = None, **request: Any
    ) -> httpx.Response:
        timeout = httpx.Timeout(patience or self._timeout, connect=_CONNECT_SECONDS)
        if "json" in request:
            request["json"] = self._masker(request["json"])
        try:
            async with self._turns:
                response = await self._client.request(method, path, timeout=timeout, **request)
        except httpx.RequestError as error:
            cause = str(error) or type(error).__name__
            raise Unavailable(f"Cannot reach Phoenix at {self._url} ({cause}).") from error
        logger.debug("%s %s: %s", method, path, response.status_code)
        if not response.is_success:
            raise self.judge.of_status(response)
        # Phoenix answers a path that it does not know with its web page, and so do gateways.
        if is_a_page(response):
            raise self.judge.not_phoenix()
        return response

    async def json[T](self, shape: type[T], method: str, path: str, **request: Any) -> T:
        response = await self.send(method, path, **request)
        try:
            document = json.loads(response.content)
        except ValueError:
            raise self.judge.not_phoenix() from None
        return self._validated(shape, document)

    async def graphql[T](self, shape: type[T], query: str, **variables: Any) -> T:
        body = {"query": query, "variables": variables}
        reply = await self.json(GraphQLReply, "POST", "/graphql", json=body)
        for error in reply.get("errors") or ():
            raise self.judge.of_graphql(error["message"], while_running=bool(error.get("path")))
        return self._validated(shape, reply.get("data"))

    def _validated[T](self, shape: type[T], document: object) -> T:
        try:
            reply: T = _adapter(shape).validate_python(document)  # type: ignore[arg-type]
        except ValidationError as error:
            problem = error.errors()[0]
            where = ".".join(map(str, problem["loc"])) or "the reply"
            raise self.judge.not_phoenix(f" ({where}: {problem['msg']})") from None
        return reply


@cache
def _adapter(shape: Any) -> TypeAdapter[Any]:
    return TypeAdapter(shape)
