"""Reads the JSON files that Harbor saves."""

import json
import os
from pathlib import Path

from pydantic_core import from_json

from phoenix_harbor.errors import BadInput
from phoenix_harbor.model.records import Json


def read_object(path: Path | str) -> Json:
    """A path as text is quicker, which counts for thousands of trials."""
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123
            document = _parsed(file.readall())
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{path} is not valid JSON: {error}.") from None
    if not isinstance(document, dict):
        raise BadInput(f"{path} does not hold a JSON object.")
    return document


def _parsed(content: bytes) -> object:
    """The quick parser refuses a byte-order mark and a lone surrogate, which Python reads."""
    try:
        return from_json(content, cache_strings="keys")
    except ValueError:
        return json.loads(content)


def read_optional(path: Path) -> Json:
    try:
        return read_object(path) if path.is_file() else {}
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from None


def trial_lock(trial_folder: Path) -> Json:
    """Empty if it is damaged: the trial's result is enough to record it."""
    try:
        path = f"{trial_folder}/lock.json"
        return read_object(path) if os.path.isfile(path) else {}  # noqa: PTH113
    except BadInput:
        return {}
