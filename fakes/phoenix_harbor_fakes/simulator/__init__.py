"""Scripted jobs on the real Harbor, with no Docker and no model."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from phoenix_harbor_fakes.simulator.api import *  # noqa: F403
else:
    # Every pytest session imports this package for its fixture, and most need nothing else of it.
    def __getattr__(name):
        return getattr(import_module(f"{__name__}.api"), name)
