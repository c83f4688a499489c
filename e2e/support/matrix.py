"""Run the tests marked `matrix` on each supported combination, and tabulate the results."""

from collections import defaultdict
from dataclasses import astuple, dataclass
from itertools import product

import pytest

from devtools.environments import HARBOR, PHOENIX
from devtools.images import phoenix_release

DATABASES = {"sqlite": "SQLite", "postgres": "PostgreSQL"}


@dataclass(frozen=True, slots=True)
class Combination:
    """Keys of `PHOENIX`, `DATABASES` and `HARBOR`."""

    phoenix: str = "15"
    database: str = "postgres"
    harbor: str = "newest"

    def __str__(self) -> str:
        return "-".join(astuple(self))

    @property
    def phoenix_release(self) -> str:
        return phoenix_release(self.phoenix)

    @property
    def harbor_release(self) -> str:
        return HARBOR[self.harbor].partition("==")[2]


COMBINATIONS = [Combination(*keys) for keys in product(PHOENIX, DATABASES, HARBOR)]


class Matrix:
    """A pytest plugin."""

    def __init__(self) -> None:
        self._verdicts: dict[str, dict[str, bool]] = defaultdict(dict)

    def pytest_generate_tests(self, metafunc):
        if metafunc.definition.get_closest_marker("matrix"):
            metafunc.parametrize(
                "combination", COMBINATIONS, ids=str, indirect=True, scope="session"
            )

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item):
        if item.get_closest_marker("matrix"):
            item.user_properties.append(("combination", str(item.callspec.params["combination"])))

    def pytest_runtest_logreport(self, report):
        name = dict(report.user_properties).get("combination")
        if name and (report.when == "call" or not report.passed):
            verdicts = self._verdicts[name]
            verdicts[report.nodeid] = verdicts.get(report.nodeid, True) and report.passed

    def pytest_terminal_summary(self, terminalreporter):
        terminalreporter.line("\n| Phoenix | Database | Harbor | Tests passed |\n|---|---|---|---|")
        for combination in COMBINATIONS:
            verdicts = self._verdicts[str(combination)].values()
            cells = [
                combination.phoenix_release,
                DATABASES[combination.database],
                combination.harbor_release,
                f"{sum(verdicts)} of {len(verdicts)}" if verdicts else "not run",
            ]
            terminalreporter.line(f"| {' | '.join(cells)} |")
