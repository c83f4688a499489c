"""Every failure that a user can act on. A message gives the cause, then the next step."""


class PhoenixHarborError(Exception):
    pass


class BadOption(PhoenixHarborError):
    pass


class BadInput(PhoenixHarborError):
    """A job, task or file that cannot be read or recorded as it is."""


class Conflict(PhoenixHarborError):
    """Phoenix holds something that recording would have to destroy."""


class PhoenixError(PhoenixHarborError):
    pass


class Unavailable(PhoenixError):
    """No answer, or one that may be different later."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Refused(PhoenixError):
    """An answer that asking again will not change."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status
