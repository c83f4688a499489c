"""Keeps Python's garbage collector from stopping Harbor while a large trajectory is in memory."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_NEVER = 2**30
_holders = 0
_usual = gc.get_threshold()


@contextmanager
def no_full_collections() -> Iterator[None]:
    """A full one halts every thread while it visits every object. Young ones go on as usual."""
    global _holders, _usual
    if not _holders:
        _usual = gc.get_threshold()
        gc.set_threshold(_usual[0], _usual[1], _NEVER)
    _holders += 1
    try:
        yield
    finally:
        _holders -= 1
        if not _holders:
            gc.set_threshold(*_usual)
