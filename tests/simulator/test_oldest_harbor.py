import subprocess
from pathlib import Path

import pytest

from devtools.environments import HARBOR, ROOT, environment

FOLDER = Path(__file__).parent
TEST_TOOLS = ("faker", "hypothesis", "pytest", "pytest-asyncio", "pytest-timeout")


@pytest.mark.slow
def test_the_simulators_tests_pass_on_the_oldest_harbor():
    tools = environment("simulator-oldest-harbor", HARBOR["oldest"], *TEST_TOOLS)
    [packages] = tools.parent.glob("lib/*/site-packages")
    (packages / "fakes.pth").write_text(str(ROOT / "fakes"))

    # The project's other conftest files and fixtures need packages that are not installed there.
    alone = ["--confcutdir", FOLDER, "-p", "phoenix_harbor_fakes.simulator.fixtures"]
    options = ["--ignore", __file__, "--hypothesis-seed=0", "-p", "no:cacheprovider", "-q"]
    run = subprocess.run(
        [tools / "pytest", FOLDER, *alone, *options], cwd=ROOT, capture_output=True, text=True
    )

    assert run.returncode == 0, run.stdout + run.stderr
