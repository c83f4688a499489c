from collections.abc import Callable

import pytest
from tenacity import RetryError, Retrying, retry_if_not_result, stop_after_delay, wait_fixed


def wait_for[T](what: str, look: Callable[[], T], seconds: float = 180) -> T:
    """The first true value that `look` returns."""
    polling = Retrying(
        retry=retry_if_not_result(bool), stop=stop_after_delay(seconds), wait=wait_fixed(0.2)
    )
    try:
        return polling(look)
    except RetryError:
        pytest.fail(f"Gave up waiting for {what} after {seconds} s.")
