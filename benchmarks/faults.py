"""Inject each fault into a running session, and report how long its alarm took.

The faults, and the checks that they are logged and that all else keeps recording, are those of
tests/acquisition/recording/test_faults.py.
"""

from pathlib import Path

import pytest

FAULTS = Path(__file__).parents[1] / "tests/acquisition/recording/test_faults.py"


class Figures:
    """Prints what each test measured."""

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "call":
            figures = "".join(f", {name} {value:.2f}" for name, value in report.user_properties)
            print(f"{report.location[2].removeprefix('test_')}: {report.outcome}{figures}")


if __name__ == "__main__":
    raise SystemExit(pytest.main([str(FAULTS), "-qq", "--capture=no"], plugins=[Figures()]))
