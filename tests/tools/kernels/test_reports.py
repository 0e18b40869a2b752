"""How a launch's verdict is told, and the command `kernel`."""

import json
import os
import signal
import subprocess
import xml.etree.ElementTree as ElementTree

import pytest

LONG_STORE = "assert safe(copy(41, tensor('f32', 41)))"
COPY = ["kernel", "copy.ptx", "--grid", 2, "--block", 32]


def test_text_quotes_the_kernels_line(report):
    text = report(LONG_STORE)
    for line in (
        "copy.cu:4: y[i] = value;",
        "fault: out-of-bounds",
        "launch: copy, grid 2, block 32",
    ):
        assert f"\n    {line}\n" in text


def test_junit_and_sarif_point_at_the_kernels_line(report):
    failure = ElementTree.fromstring(report(LONG_STORE, "--format", "junit")).find(".//failure")
    assert failure.get("message").startswith("copy.cu:4: ")
    (finding,) = json.loads(report(LONG_STORE, "--format", "sarif"))["runs"][0]["results"]
    places = [
        each["physicalLocation"] for each in finding["locations"] + finding["relatedLocations"]
    ]
    lines = [(place["artifactLocation"]["uri"], place["region"]["startLine"]) for place in places]
    assert (lines[0], lines[-1]) == (("copy.cu", 4), ("a.layout", 3))


def test_a_picture_marks_the_wrong_elements(report, folder):
    claim = "assert computes(copy(), Y, tabulate((40,), lambda i: X[i] + (i in (3, 5))))"
    report(claim, "--picture", "wrong.txt")
    picture = (folder / "wrong.txt").read_text()
    assert "40, 2 marked" in picture
    assert "Y[3] is at fault" in picture and "Y[5] is at fault" in picture


def test_an_endless_loop_meets_the_time_out(claims):
    (result,) = claims("assert safe(copy(file='endless.ptx'))", "--timeout", 0.2)
    assert result["verdict"] == "unknown"
    assert "time" in result["message"]


def test_ctrl_c_prints_what_is_known(binary, folder):
    os.mkfifo(folder / "a.layout")
    command = [binary, "a.layout"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        # The pipe opens once the command reads it, and by then it takes Ctrl-C itself.
        (folder / "a.layout").write_text("assert safe(launch('endless.ptx', (0, 0, 1), 1, 32))")
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.2)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
        assert "interrupted" in process.stdout.read()


def test_the_command_proves_a_formula_and_counts_accesses(cli, folder):
    arguments = ["--arg", "X=f32[N]", "--arg", "output=f32[N]", "--arg", "N=40"]
    done = cli(*COPY, *arguments, "--computes", "output = np.flip(X)[::-1]", cwd=folder)
    assert done.returncode == 0, done.stdout
    assert done.stdout.startswith("copy.ptx: proved: output = np.flip(X)[::-1]\n")
    rows = [line.split() for line in done.stdout.splitlines() if "copy.cu" in line]
    # Two warps move 160 bytes, which are five sectors.
    assert [[row[0], *row[2:]] for row in rows] == [
        [f"copy.cu:{line}", "2", "5", "0", "sectors"] for line in (3, 4)
    ]


@pytest.mark.parametrize(
    "y, options, status",
    [
        ("Y=f32[40]", ["--computes", "Y = X"], 0),
        ("Y=f32[40]", ["--computes", "Y = X", "--computes", "Y = -X"], 1),
        ("Y=f32[50]", ["--computes", "Y = np.concatenate([X, Y[40:]])"], 0),
        ("Y=f32[8x5]:[1,8]", ["--computes", "Y = X.reshape(5, 8).T"], 0),
        ("Y=f32[40]", [], 0),
        ("Y=in f32[40]", [], 1),
        ("Y=out f32[39]", [], 1),
        ("Z", ["--let", "Z=f32[40]", "--computes", "Z = X"], 0),
    ],
)
def test_roles_and_strides(cli, folder, y, options, status):
    done = cli(*COPY, "--arg", "X=f32[40]", "--arg", y, "--arg", 40, *options, cwd=folder)
    assert done.returncode == status, done.stdout


@pytest.mark.parametrize(
    "options, said",
    [
        (["--arg", "X=f32[4]"], "copy(u64 x, u64 y, u32 n)"),
        (["--arg", "X=f17[4]"], "--arg 'X=f17[4]': there is no type"),
        (["--arg", "X=1", "--arg", "X=2"], "X is defined twice"),
        (["--arg", "1, 2"], "one expression"),
        (["--computes", "X + 1"], "TENSOR = FORMULA"),
        (["--computes", "Y = X) or (True"], "do not pair up"),
        (["--cluster", "two"], "--cluster wants integers"),
    ],
)
def test_bad_options(cli, folder, options, said):
    done = cli(*COPY, *options, cwd=folder)
    assert done.returncode == 2
    assert said in done.stdout + done.stderr
    assert ".layout" not in done.stdout


def test_the_spec_that_is_printed_means_the_same(cli, folder):
    arguments = ["--arg", "X=f32[40]", "--arg", "Y=f32[40]", "--arg", 40, "--computes", "Y = X"]
    spec = cli(*COPY, *arguments, "--emit-spec", cwd=folder).stdout
    assert cli("check", "-", stdin=spec, cwd=folder).returncode == 0
