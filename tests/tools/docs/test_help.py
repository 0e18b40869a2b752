"""The examples in each command's --help, and the completions."""

import os
import re
import shutil
import subprocess

import pytest


@pytest.fixture
def bash(binary, root, tmp_path):
    """Runs a script among the files of docs/examples."""
    for path in (root / "docs/examples").rglob("*.*"):
        if path.is_file():
            shutil.copy(path, tmp_path)

    def run(script):
        variables = os.environ | {"PATH": f"{binary.resolve().parent}:{os.environ['PATH']}"}
        words = ["bash", "-c", script]
        return subprocess.run(words, cwd=tmp_path, env=variables, capture_output=True, text=True)

    return run


def test_each_command_has_examples_that_run(cli, bash, skip):
    commands = re.findall(r"^  ([a-z]+)  ", cli("--help").stdout, re.M)
    assert {"check", "kernel", "completions"} < set(commands)
    for command in commands:
        footer = cli(command, "--help").stdout.partition("Examples:")[2]
        examples = re.split(r"^ *# .*\n", footer, flags=re.M)[1:]
        assert examples, command
        for example in examples:
            done = bash(example)
            if "needs nvcc or NVRTC" in done.stdout + done.stderr:
                skip("nvcc or NVRTC")
            assert done.returncode in (0, 1) and not done.stderr, example


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("con", ["conform", "convert"]),
        ("gemm --spl", ["--split-k"]),
        ("banks x --addressed-by t", ["threads", "tma", "tma.trans"]),
        ("gemm --arch gfx94", ["gfx942"]),
        ("check first.l", ["first.layout"]),
        ("first.layout --format j", ["json", "junit"]),
    ],
)
def test_bash_completes(bash, line, offered):
    done = bash(f"""source <(layout-check completions bash)
        COMP_WORDS=(layout-check {line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        _layout_check; echo "${{COMPREPLY[@]}}" """)
    assert sorted(done.stdout.split()) == offered
