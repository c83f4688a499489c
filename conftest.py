import os

from hypothesis import HealthCheck, settings

from devtools.shell import OFFLINE

pytest_plugins = ["phoenix_harbor_fakes.pytest_plugin"]

os.environ.update(OFFLINE)

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
