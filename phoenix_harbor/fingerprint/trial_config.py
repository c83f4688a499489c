"""A trial's own config, which can differ from its job's: after a merge, or a plugin's edit."""

import json
from functools import lru_cache

from phoenix_harbor.fingerprint.paths import holds_a_secret_at, is_ignored
from phoenix_harbor.fingerprint.portable_config import portable_config
from phoenix_harbor.fingerprint.spec import UNKNOWN, Contents, spec_of
from phoenix_harbor.model import lenient
from phoenix_harbor.model.records import HarnessSetup, Json
from phoenix_harbor.secrets.marks import MASK

_OF_THE_TRIAL_ALONE = ("task", "trial_name", "trials_dir", "job_id", "source_trial")
# Harbor resolves skills before it saves a trial's config, so their spelling tells nothing.
_RESOLVED = ("*.skills",)


def harness_settings(trial_config: Json) -> Json:
    return {name: one for name, one in trial_config.items() if name not in _OF_THE_TRIAL_ALONE}


def departures(trial_config: Json, setup: HarnessSetup) -> Json:
    """The trial's value at each path where it is certainly not the job's. Usually there is none."""
    own = harness_settings(trial_config)
    if trial_config.get("source_trial"):
        # A regrade's config keeps only this part of how its attempt was made.
        own = {"agent": own.get("agent")}
    usual = {name: value for name, value in setup.config.items() if name in own}
    return _departures(json.dumps([usual, own]), tuple(setup.ignored))


@lru_cache(maxsize=64)
def _departures(configs: str, ignored: tuple[str, ...]) -> Json:
    job, trial = json.loads(configs)
    usual, own = (
        spec_of(portable_config(config, lenient.mapping(config.get("agent"))), Contents())
        for config in (job, trial)
    )
    if usual == own:
        return {}
    from phoenix_harbor.fingerprint.diff import differences

    return {
        change.path: change.after
        for change in differences(usual, own)
        if change.certain
        and UNKNOWN not in str([change.before, change.after])
        # One of the user's patterns masked the job's value, and the trial's config knows none.
        and str(change.before).count(MASK) <= str(change.after).count(MASK)
        and not is_ignored(change.keys, ignored + _RESOLVED)
        # The user may have named it as a secret, which the trial's own config does not know.
        and not holds_a_secret_at(job, change.keys)
    }
