"""What the fake Phoenix promises holds for the real one on PostgreSQL."""

import re
import sys


def test_the_contract_suite(commands, disposable_phoenix, pytestconfig):
    server = {
        "CONTRACT_PHOENIX_URL": disposable_phoenix.url,
        "CONTRACT_PHOENIX_DATABASE": "postgresql",
    }
    suite = [pytestconfig.rootpath / "tests/contract", "-m", "not slow", "-p", "no:cacheprovider"]

    done = commands.start(sys.executable, "-m", "pytest", *suite, env=server).wait()

    assert re.search(r"\d+ passed", done.stdout)
