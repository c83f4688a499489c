"""The environment for the programs that the demo, the tests and the benchmarks start."""

import os

OFFLINE = {
    "HARBOR_TELEMETRY": "0",
    "PHOENIX_TELEMETRY_ENABLED": "false",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
}
_SETTINGS = ("PHOENIX_", "HARBOR_", "OTEL_", "PYTHONDONTWRITEBYTECODE")


def isolated_environment(*also_dropped: str) -> dict[str, str]:
    """With none of the shell's settings, which could send records to someone's own server."""
    dropped = _SETTINGS + also_dropped
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(dropped)}
    return inherited | OFFLINE | {"PHOENIX_DISCOVER_CONFIG": "false"}
