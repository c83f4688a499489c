"""The ways in which a request fails."""

from typing import Any


class Refusal(Exception):
    """An error reply with a plain-text body."""

    def __init__(self, status: int, text: str) -> None:
        super().__init__(text)
        self.status = status
        self.text = text


class Crash(Refusal):
    """Input on which the real server raises, and so answers a bare 500."""

    def __init__(self, cause: str) -> None:
        super().__init__(500, "Internal Server Error")
        self.cause = cause


class Unimplemented(Refusal):
    """Something that the fake will not guess at."""

    def __init__(self, feature: str) -> None:
        super().__init__(501, f"The fake Phoenix does not implement {feature}.")


class SchemaError(Exception):
    """A 422 with a JSON list of what is wrong."""

    def __init__(self, problems: list[dict[str, Any]]) -> None:
        super().__init__(problems)
        self.problems = problems
