"""Installs, each made once in a temporary folder. `.ci/packaging` runs this suite."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def work(tmp_path_factory):
    return tmp_path_factory.mktemp("packaging")


@pytest.fixture(scope="session")
def run(work):
    """Runs a program away from the checkout, and gives all its output. Keywords are variables."""

    def run_program(*words, status=0, cwd=work, **variables):
        done = subprocess.run(
            list(map(str, words)),
            cwd=cwd,
            env={**os.environ, **{name: str(value) for name, value in variables.items()}},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        assert done.returncode == status, done.stdout
        return done.stdout

    return run_program


@pytest.fixture(scope="session")
def build(root):
    return Path(os.environ.get("LAYOUT_CHECK_BUILD", root / "build"))


@pytest.fixture(scope="session")
def settings(build):
    """The build's CMake cache."""
    return dict(re.findall(r"^(\w+):\w+=(.*)$", (build / "CMakeCache.txt").read_text(), re.M))


@pytest.fixture(scope="session")
def commit_all(run):
    def commit(folder):
        run("git", "init", "-q", "-b", "main", cwd=folder)
        run("git", "add", ".", cwd=folder)
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
        run("git", *identity, "commit", "-qm", "Start", cwd=folder)
        return run("git", "rev-parse", "HEAD", cwd=folder).strip()

    return commit


@pytest.fixture(scope="session")
def repository(root, build, work, commit_all):
    """The URL and the commit of a repository that holds the working tree."""
    ignored = shutil.ignore_patterns(".git", "build", "build-*", build.name, "tests", ".*_cache")
    folder = shutil.copytree(root, work / "repository", ignore=ignored)
    return folder.as_uri(), commit_all(folder)


@pytest.fixture(scope="session")
def prefix(build, work, run):
    """CPack's tarball, unpacked."""
    run("cpack", "--config", build / "CPackConfig.cmake", "-G", "TGZ", "-B", work / "tarball")
    (tarball,) = (work / "tarball").glob("*.tar.gz")
    (work / "prefix").mkdir()
    run("tar", "xf", tarball, "-C", work / "prefix", "--strip-components=1")
    return work / "prefix"


@pytest.fixture(scope="session")
def examples(prefix):
    return prefix / "share/doc/layout-check/examples"


@pytest.fixture(scope="session")
def new_environment(work, run):
    """Makes a clean virtual environment, and gives its `bin`."""

    def make(name):
        run(sys.executable, "-m", "venv", work / name)
        return work / name / "bin"

    return make


@pytest.fixture(scope="session")
def does_the_main_job(run, examples):
    def check(command):
        assert "3 proved\n" in run(command, examples / "gate/maps.layout")
        assert "refuted" in run(command, examples / "gate/narrow_tile.layout", status=1)
        assert re.search(r"^[1-9]\d* proved\n\Z", run(command, "rules", "upcast_mxfp"), re.M)

    return check
