"""The examples of docs/simulator.md are tests, and run here."""

import re
from pathlib import Path

from phoenix_harbor_fakes.simulator import Scenario

PAGE = (Path(__file__).parents[2] / "docs/simulator.md").read_text()


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)


exec("\n".join(blocks("python")))


def test_the_yaml_example(simulator, tmp_path):
    [text] = blocks("yaml")
    (tmp_path / "job.yaml").write_text(text)

    killed = simulator.play_sync(Scenario.load(tmp_path / "job.yaml"))

    assert killed.exit_code == -9
    assert simulator.resume_sync(killed).rewards() == [("fix-build", 1), ("sort-logs", 0)]
