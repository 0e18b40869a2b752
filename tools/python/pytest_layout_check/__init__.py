"""The options of `pytest --layout-check`.

pytest imports this for every run, so it is a package of its own, which leaves the prover unloaded.
"""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("layout-check").addoption
    add(
        "--layout-check",
        action="store_true",
        help="prove that each Triton launch is safe, and computes what its source says",
    )
    add(
        "--layout-check-target",
        metavar="ARCH",
        help="compile for this GPU, such as sm_90 or gfx942, and run no kernel",
    )
    add("--layout-check-timeout", metavar="SECONDS", type=float, help="for each launch")
    add(
        "--layout-check-unknown",
        choices=("fail", "xfail"),
        help="what an undecided launch makes of its test (default: fail)",
    )
    add("--layout-check-save", metavar="FOLDER", help="save each launch that is not proved")
    add("--layout-check-report", metavar="FILE", help="write every launch's result as JSON")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "no_layout_check: leave this test's launches unchecked")
    if config.getoption("layout_check") or config.getoption("layout_check_target") is not None:
        from layout_check._suite import start

        start(config)
