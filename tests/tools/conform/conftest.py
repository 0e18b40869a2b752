import os
import shutil
import subprocess
from pathlib import Path

import pytest

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture(scope="session")
def program(skip):
    """The path of a program that a test needs."""
    return lambda name: shutil.which(name) or skip(name)


@pytest.fixture(scope="session")
def hip_environment(program):
    return {**os.environ, "LAYOUT_CHECK_HIP_COMPILER": program("clang-22")}


@pytest.fixture(scope="session")
def stand_in(hip_environment, skip, tmp_path_factory):
    """An environment in which libamdhip64.so is the stand-in."""
    if not Path("/usr/include/hip/hip_runtime_api.h").exists():
        skip("HIP's headers")
    folder = tmp_path_factory.mktemp("hip")
    command = ["c++", "-std=c++20", "-shared", "-fPIC", FIXTURES / "hip_stand_in.cpp"]
    subprocess.run([*command, "-o", folder / "libamdhip64.so"], check=True)
    return {**hip_environment, "LD_LIBRARY_PATH": str(folder)}
