import os

from hypothesis import HealthCheck, settings

pytest_plugins = ["phoenix_harbor_fakes.pytest_plugin"]

os.environ.update(
    HARBOR_TELEMETRY="0", PHOENIX_TELEMETRY_ENABLED="false", LITELLM_LOCAL_MODEL_COST_MAP="True"
)

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
