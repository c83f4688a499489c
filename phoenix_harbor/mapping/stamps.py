"""Fingerprints as Phoenix stores them: on an experiment, and on each run's `infra_ok`."""

import json
from contextlib import suppress
from typing import NamedTuple

from phoenix_harbor import loose
from phoenix_harbor.fingerprint.config import harbor_config
from phoenix_harbor.fingerprint.sightings import TOOLS, VERSION, Sighting, run_fingerprint
from phoenix_harbor.records import Json, Setup, Task

# A prompt and its tools can take tens of kilobytes, so the other runs hold only their digests.
TASKS_WITH_TEXT = 20


class Revision(NamedTuple):
    """Which version of a task ran. Each is None where the job does not tell."""

    digest: str | None = None
    checksum: str | None = None
    grader: str | None = None


def experiment_stamp(setup: Setup) -> Json:
    return {
        "config_fingerprint": setup.fingerprint,
        "fingerprint_recipe": setup.recipe,
        "harness_spec": setup.spec,
        "harness_files": setup.harness_files,
        "harbor_config": harbor_config(setup.config),
    }


def stamped_setup(metadata: Json) -> Setup | None:
    config = dict(loose.mapping(metadata.get("harbor_config")))
    agents = loose.mappings(config.pop("agents", None))
    if not (agents and loose.text(metadata.get("config_fingerprint"))):
        return None
    return Setup(
        recipe=metadata.get("fingerprint_recipe", 0),
        fingerprint=metadata["config_fingerprint"],
        spec=loose.mapping(metadata.get("harness_spec")),
        config=config | {"agent": agents[0]},
        harness_files=metadata.get("harness_files") or [],
    )


def run_stamp(config_fingerprint: str, task: Task, sighting: Sighting, *, with_text: bool) -> Json:
    revision = {"task_digest": task.digest, "grader": task.grader}
    if not task.digest:
        revision["task_checksum"] = task.checksum
    shown = {part: v for part, v in sighting.values.items() if with_text or part == VERSION}
    if TOOLS in shown:
        # Phoenix exports text many times faster than nested objects.
        shown[TOOLS] = json.dumps(shown[TOOLS], ensure_ascii=False)
    return {
        "fingerprint": run_fingerprint(config_fingerprint, sighting),
        "config_fingerprint": config_fingerprint,
        "harness": {"task_id": task.id, "digests": dict(sighting.digests), "shown": shown}
        | {key: value for key, value in revision.items() if value},
    }


def stamped_sighting(metadata: Json) -> Sighting:
    harness = loose.mapping(metadata.get("harness"))
    shown = dict(loose.mapping(harness.get("shown")))
    if isinstance(shown.get(TOOLS), str):
        # Masking may have broken it, and then it is compared as text.
        with suppress(ValueError):
            shown[TOOLS] = json.loads(shown[TOOLS])
    return Sighting(loose.mapping(harness.get("digests")), shown)


def stamped_revision(metadata: Json) -> Revision:
    harness = loose.mapping(metadata.get("harness"))
    return Revision(
        digest=loose.text(harness.get("task_digest")),
        checksum=loose.text(harness.get("task_checksum")),
        grader=loose.text(harness.get("grader")),
    )
