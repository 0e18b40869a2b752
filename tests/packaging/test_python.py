"""pip install from a git URL and from a wheel, and the package's own suite on the result."""

import re
import shutil

import pytest

COMPILER_SETTINGS = r"CMAKE_CXX_(COMPILER|COMPILER_LAUNCHER|FLAGS\w*)|LAYOUTCHECK_(UNITY|WERROR)"


@pytest.fixture(scope="module")
def from_git(run, new_environment, repository, settings, work):
    """The paths, relative to the build folder, are those of the first build, so ccache hits."""
    environment = new_environment("from-git")
    options = ["build-dir=build", f"cmake.build-type={settings['CMAKE_BUILD_TYPE']}"] + [
        f"cmake.define.{name}={value}"
        for name, value in settings.items()
        if value and re.fullmatch(COMPILER_SETTINGS, name)
    ]
    run(
        *(environment / "pip", "install", "--cache-dir", work / "pip-cache"),
        *(f"--config-settings={option}" for option in options),
        "git+{}@{}".format(*repository),
        TMPDIR=work,
        CCACHE_BASEDIR=work,
    )
    return environment


@pytest.fixture(scope="module")
def from_wheel(run, new_environment, from_git, work):
    """pip keeps the wheel that it built from a commit."""
    (wheel,) = (work / "pip-cache").rglob("layout_check-*.whl")
    environment = new_environment("from-wheel")
    run(environment / "pip", "install", "--no-index", wheel)
    return environment


@pytest.mark.parametrize("install", ["from_git", "from_wheel"])
def test_the_command_and_the_module(request, run, does_the_main_job, install):
    environment = request.getfixturevalue(install)
    does_the_main_job(environment / "layout-check")
    version = run(environment / "python", "-c", "import layout_check as lc; print(lc.__version__)")
    assert run(environment / "layout-check", "--version") == f"layout-check {version}"


@pytest.fixture(scope="module")
def with_tools(run, from_git):
    tools = ["pytest", "pytest-xdist", "numpy", "triton==3.6.0", "mypy"]
    tools += ["pre-commit", "check-jsonschema"]
    run(from_git / "pip", "install", "--no-compile", *tools)
    return from_git


def test_the_packages_suite(run, with_tools, root):
    run(with_tools / "pytest", "-q", "-rs", "-p", "no:cacheprovider", root / "tests/python")


def test_no_mutant_of_a_dump_passes_that_triton_rejects(run, with_tools, root):
    dumps = sorted(root.glob("tests/reference/triton/ttgir/v3.6_*.ttgir"))
    script = root / "tests/oracles/mutate_dumps.py"
    said = run(with_tools / "python", "-B", script, with_tools / "layout-check", *dumps)
    assert int(said.partition(" mutants")[0].split()[-1]) > 15 * len(dumps)


def test_no_op_on_tensor_memory_passes_that_triton_rejects(run, with_tools, root):
    script = root / "tests/oracles/random_tensor_ops.py"
    said = run(with_tools / "python", "-B", script, with_tools / "layout-check", "--count", "60")
    assert "both refuse" in said


def test_users_code_is_type_checked_against_the_install(run, with_tools, examples, tmp_path):
    (tmp_path / "wrong.py").write_text(
        "import layout_check as lc\nlc.cute('4:1').element('0', 0)\n"
    )
    assert "[arg-type]" in run(with_tools / "mypy", tmp_path / "wrong.py", status=1)
    run(with_tools / "mypy", "--strict", examples / "python")


def test_the_workflow_is_valid(run, with_tools, examples):
    schema = ("--builtin-schema", "vendor.github-workflows")
    run(with_tools / "check-jsonschema", *schema, examples / "gate/github-workflow.yml")


def test_the_hook_stops_a_change_to_a_python_file(
    run, with_tools, repository, examples, commit_all, tmp_path
):
    project = shutil.copytree(examples / "gate", tmp_path / "project")
    (project / "narrow_tile.layout").unlink()
    (project / ".pre-commit-config.yaml").write_text(
        "repos: [{{repo: '{}', rev: '{}', hooks: [id: layout-check-installed]}}]".format(
            *repository
        )
    )
    commit_all(project)
    variables = {"PATH": f"{with_tools}:/usr/bin:/bin", "PRE_COMMIT_HOME": tmp_path / "home"}
    assert "Passed" in run("pre-commit", "run", "--all-files", cwd=project, **variables)

    source = project / "fragments.py"
    source.write_text(source.read_text().replace("k % 4", "k % 2"))
    run("git", "add", ".", cwd=project)
    output = run("pre-commit", "run", cwd=project, status=1, **variables)
    assert "refuted: the two A maps undo each other" in output

    run("git", "rm", "-qf", source, cwd=project)
    assert "no module 'fragments'" in run("pre-commit", "run", cwd=project, status=1, **variables)
