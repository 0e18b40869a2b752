"""The tarball, the .deb, find_package and FetchContent."""

import re
import shutil
from pathlib import Path

import pytest

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture
def configure(run, settings, prefix, tmp_path):
    def run_cmake(source, *options, status=0):
        common = [f"-DCMAKE_CXX_COMPILER={settings['CMAKE_CXX_COMPILER']}", "-GNinja"]
        common += [f"-DCMAKE_PREFIX_PATH={prefix}", "-B", tmp_path / "build"]
        return run("cmake", "-S", source, *common, *options, status=status)

    return run_cmake


def test_the_tarballs_command(prefix, does_the_main_job):
    does_the_main_job(prefix / "bin/layout-check")


def test_the_deb(run, build, tmp_path, does_the_main_job):
    run("cpack", "--config", build / "CPackConfig.cmake", "-G", "DEB", "-B", tmp_path)
    (deb,) = tmp_path.glob("*.deb")
    assert "libz3" in run("dpkg-deb", "--field", deb, "Depends")
    run("dpkg-deb", "--extract", deb, tmp_path / "root")
    does_the_main_job(tmp_path / "root/usr/bin/layout-check")


def test_the_package_does_not_lead_back_to_the_checkout(root, prefix):
    files = list(prefix.rglob("*.cmake"))
    assert files
    assert [file for file in files if f"{root}/" in file.read_text()] == []


def test_the_listed_headers_are_installed_and_each_is_complete(
    run, root, settings, prefix, tmp_path
):
    folder = prefix / "include/layoutcheck"
    listed = re.findall(r"^\w.*", (root / "tools/cmake/installed-headers.txt").read_text(), re.M)
    assert sorted(str(path.relative_to(folder)) for path in folder.rglob("*.h")) == sorted(listed)
    compiler = (settings["CMAKE_CXX_COMPILER"], "-std=c++20", f"-I{prefix}/include")
    options = ("-Wall", "-Wextra", "-Werror", "-fsyntax-only", "-H")
    for header in listed:
        (tmp_path / "user.cpp").write_text(f"#include <layoutcheck/{header}>\n")
        used = run(*compiler, *options, tmp_path / "user.cpp")
        assert str(folder / header) in used
        assert [name for name in ("/z3", "/boost/", "/nlohmann/") if name in used] == []


def test_the_embedding_walk_through(run, configure, root, examples, tmp_path):
    configure(examples / "embedding")
    run("cmake", "--build", tmp_path / "build")
    assert "0 tests failed out of 3" in run("ctest", "--test-dir", tmp_path / "build")
    output = run(tmp_path / "build/staging_pass")
    assert "void to_operand(" in output
    assert "\n".join(output.splitlines()[:4]) in (root / "docs/guide/embedding.md").read_text()


@pytest.mark.parametrize("fetched", [False, True])
def test_the_core_needs_no_z3(run, configure, repository, tmp_path, fetched):
    configure(FIXTURES / "algebra", *[f"-DSOURCE={repository[0]}"] * fetched)
    assert "Z3_" not in (tmp_path / "build/CMakeCache.txt").read_text()
    run("cmake", "--build", tmp_path / "build")
    assert run(tmp_path / "build/algebra") == "(1, 6)\n"
    assert "libz3" not in run("ldd", tmp_path / "build/algebra")


def test_a_missing_component_is_named(configure):
    assert "no component 'solver'" in configure(FIXTURES / "algebra", "-DMORE=solver", status=1)


def test_fetching_gives_all_three_libraries_and_nothing_else(run, configure, repository, tmp_path):
    configure(FIXTURES / "fetched", f"-DSOURCE={repository[0]}")
    # The libraries' own sources have been compiled once already, so only the user's are.
    source = "_deps/layoutcheck-src/docs/examples/embedding/staging_pass.cpp"
    run("ninja", "-C", tmp_path / "build", f"CMakeFiles/staging_pass.dir/{source}.o")
    commands = run("ninja", "-C", tmp_path / "build", "-t", "commands")
    link = commands.splitlines()[-1]
    assert all(name in link for name in ("_core.a", "_verifier.a", "_kernels.a", "libz3"))
    assert "/tools/" not in commands
    assert "CMAKE_BUILD_TYPE:STRING=\n" in (tmp_path / "build/CMakeCache.txt").read_text()


def gate_project(folder, call):
    (folder / "CMakeLists.txt").write_text(f"""
cmake_minimum_required(VERSION 3.22)
project(gate NONE)
find_package(layoutcheck REQUIRED COMPONENTS command)
{call}
""")
    return folder


def test_specs_become_ctest_tests(run, configure, examples, tmp_path):
    shutil.copytree(examples / "gate", tmp_path / "my specs")
    (tmp_path / "python").mkdir()
    shutil.move(tmp_path / "my specs/fragments.py", tmp_path / "python")
    call = """file(GLOB specs "my specs/*.layout")
layoutcheck_add_tests(${specs} INCLUDE_DIRS python OPTIONS --timeout 30)"""
    configure(gate_project(tmp_path, call))
    output = run("ctest", "--test-dir", tmp_path / "build", "--output-on-failure", status=8)
    assert "1 tests failed out of 2" in output
    assert "layouts/my specs/narrow_tile.layout (Failed)" in output
    assert "refuted: 24 columns can be staged" in output


def test_a_gate_without_specs_is_refused(configure, tmp_path):
    project = gate_project(tmp_path, "layoutcheck_add_tests(${none})")
    assert "nothing to check" in configure(project, status=1)
