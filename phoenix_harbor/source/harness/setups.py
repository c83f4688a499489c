"""Each agent's harness as it was when its job started."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from phoenix_harbor.config.settings import Settings
from phoenix_harbor.errors import BadOption
from phoenix_harbor.fingerprint.paths import HARNESS_FILES
from phoenix_harbor.fingerprint.spec import Contents, setup_of
from phoenix_harbor.fingerprint.trial_config import harness_settings
from phoenix_harbor.model import lenient
from phoenix_harbor.model.records import HarnessSetup, Json
from phoenix_harbor.source.harness.contents import FileReader
from phoenix_harbor.source.harness.git import commit_and_branch

_FOLDERS_ABOVE_A_JOB = 3


class UsualSettings:
    """Finds the settings that most trials of each agent ran with. They overrule the job's."""

    def __init__(self) -> None:
        self._counts: dict[Hashable, Counter[str]] = defaultdict(Counter)
        self._settings: dict[str, Json] = {}
        self._last = ""

    def add(self, agent: Hashable, trial_config: Json) -> None:
        settings = harness_settings(trial_config)
        # Nearly every trial has the settings of the one before, and comparing is quicker.
        if self._settings.get(self._last) != settings:
            self._last = repr(settings)
            self._settings[self._last] = settings
        self._counts[agent][self._last] += 1

    def of(self, agent: Hashable) -> Json:
        counts = self._counts[agent]
        return self._settings[max(sorted(counts), key=counts.__getitem__)] if counts else {}


def setups_now(
    job: Json, agents: Mapping[str, Json], settings: Settings, code: Path | None = None
) -> dict[str, HarnessSetup]:
    """By agent digest."""
    found = {}
    for digest, agent in agents.items():
        reader = FileReader(
            globs=settings.harness_files, code_first=[code] if code else [], code_last=[Path.cwd()]
        )
        setup = _setup(job, agent, reader, reader.contents_now(), settings)
        module = reader.module
        own = [module.file.parent] if module and not module.is_installed else []
        commit, branch = commit_and_branch(*own, Path.cwd())
        found[digest] = replace(setup, git_commit=commit, git_branch=branch)
    return found


def past_setups(
    job: Json,
    agents: Mapping[str, Json],
    settings: Settings,
    *,
    folder: Path,
    trial_locks: Iterable[Json],
    started: datetime,
    usual: Mapping[str, Json] | None = None,
) -> dict[str, HarnessSetup]:
    """For a job that began without the plugin. Today's file counts if it is older than the job."""
    found, locks = {}, list(trial_locks)
    for digest, agent in agents.items():
        reader = FileReader(
            globs=settings.harness_files,
            written_by=started.timestamp(),
            # Harbor is usually run in the folder that holds the agent and `jobs`.
            code_last=folder.resolve().parents[:_FOLDERS_ABOVE_A_JOB],
        )
        config = job | (usual or {}).get(digest, {})
        found[digest] = _setup(config, agent, reader, reader.contents_of_past_job(locks), settings)
    return found


def with_later_options(
    setup: HarnessSetup, settings: Settings, started: datetime | None
) -> tuple[HarnessSetup, list[str]]:
    """Applies options that the job was not recorded with, and warns that its fingerprint stays."""
    globs = [one for one in settings.harness_files if one not in setup.harness_files]
    ignored = [one for one in settings.harness_ignore if one not in setup.ignored]
    warnings = []
    if globs:
        reader = FileReader(globs=globs, written_by=started.timestamp() if started else 0)
        files = reader.harness_files() | lenient.mapping(setup.spec.get(HARNESS_FILES))
        spec = setup.spec | {HARNESS_FILES: files}
        texts = setup.texts + reader.texts_in(spec)
        setup = replace(setup, spec=spec, harness_files=setup.harness_files + globs, texts=texts)
        warnings.append(
            f"The job was recorded without --harness-files {','.join(globs)}, so its fingerprint "
            "does not cover them. Today's files stand in if they are older than the job, and the "
            "rest are unknown."
        )
    if ignored:
        setup = replace(setup, ignored=setup.ignored + ignored)
        warnings.append(
            f"The job was recorded without --harness-ignore {','.join(ignored)}, so its "
            "fingerprint still covers those paths. They are left out of the changes."
        )
    return setup, warnings


def warn_of_drift(
    kept: Mapping[str, HarnessSetup],
    job: Json,
    agents: Mapping[str, Json],
    settings: Settings,
    warn: Callable[[str], None],
) -> None:
    from phoenix_harbor.fingerprint.setup_changes import setup_changes

    try:
        now = setups_now(job, agents, settings)
    except BadOption:
        # A resume may well start from another folder.
        now = setups_now(job, agents, settings.model_copy(update={"harness_files": ()}))
    changed = {
        change.path
        for digest, setup in now.items()
        for change in setup_changes(kept[digest], setup)
        if change.certain
    }
    if changed:
        warn(
            f"The harness has changed since this job began: {', '.join(sorted(changed))}. "
            "Its fingerprint stays as it was, so start a new job for a clean comparison."
        )


def _setup(
    job: Json, agent: Json, reader: FileReader, contents: Contents, settings: Settings
) -> HarnessSetup:
    job, agent = map(settings.users_rules.hidden, (job, agent))
    setup = setup_of(job, agent, contents, settings.harness_ignore)
    return replace(setup, harness_files=list(reader.globs), texts=reader.texts_in(setup.spec))
