import os
import shutil

import pytest


@pytest.fixture(scope="session")
def program(skip):
    """The path of a program that a test needs."""
    return lambda name: shutil.which(name) or skip(name)


@pytest.fixture(scope="session")
def hip_environment(program):
    return {**os.environ, "LAYOUT_CHECK_HIP_COMPILER": program("clang-22")}
