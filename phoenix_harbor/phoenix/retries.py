"""The one retry policy: exponential backoff, `Retry-After`, and a limit in seconds."""

import logging
from collections.abc import Awaitable, Callable

from tenacity import (
    AsyncRetrying,
    RetryCallState,
    retry_if_exception_type,
    wait_exponential,
    wait_random,
)

from phoenix_harbor.errors import Unavailable
from phoenix_harbor.model.clock import Clock

logger = logging.getLogger(__name__)

# Enough for several tries, so that chance alone does not end a request early.
BRIEF_SECONDS = 5


async def retrying[T](
    attempt: Callable[[], Awaitable[T]],
    seconds: float,
    clock: Clock,
    is_hopeless: Callable[[Unavailable], bool] = lambda _: False,
) -> T:
    """Retries `Unavailable` for `seconds`, or only briefly once `is_hopeless` says so."""
    began = clock.now()
    try:
        # Nearly every request succeeds at once, and setting up the policy costs time and memory.
        return await attempt()
    except Unavailable as error:
        first_failure = error
    first = min(0.1, seconds / 200)
    backoff = wait_exponential(first, min(5, seconds / 20)) + wait_random(0, first)

    def failure(state: RetryCallState) -> Unavailable:
        error = state.outcome.exception() if state.outcome else None
        assert isinstance(error, Unavailable)
        return error

    def seconds_left(state: RetryCallState) -> float:
        limit = min(seconds, BRIEF_SECONDS) if is_hopeless(failure(state)) else seconds
        return began + limit - clock.now()

    def pause(state: RetryCallState) -> float:
        return max(0, min(max(failure(state).retry_after, backoff(state)), seconds_left(state)))

    async for trying in AsyncRetrying(
        retry=retry_if_exception_type(Unavailable),
        wait=pause,
        stop=lambda state: seconds_left(state) <= 0,
        sleep=clock.sleep,
        before_sleep=lambda state: logger.info("Will try again. %s", failure(state)),
        reraise=True,
    ):
        with trying:
            if trying.retry_state.attempt_number == 1:
                raise first_failure
            result = await attempt()
    return result
