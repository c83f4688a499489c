import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from devtools.environments import ROOT


@pytest.mark.slow
def test_the_walkthrough_prints_what_it_shows():
    page = (ROOT / "docs" / "walkthrough.md").read_text()
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    files, printed = iter(["monday.yaml", "tuesday.yaml"]), ""

    for kind, text in re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL):
        if kind == "yaml":
            Path(next(files)).write_text(text)
        elif kind == "sh":
            printed = subprocess.check_output(["sh", "-ec", text], env=env, text=True)
        else:
            assert set(text.splitlines()) <= {line.rstrip() for line in printed.splitlines()}
