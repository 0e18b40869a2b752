"""Colour and progress are for terminals alone."""

import contextlib
import fcntl
import os
import pty
import re
import struct
import subprocess
import termios

import pytest

COLOUR = re.compile(r"\x1b\[[0-9;]*m")
CHECK = ("check", "docs/examples/gate")
SHOW = ("show", "mma.m16n8k16.f32.f16.f16.f32:A")


@pytest.fixture
def on_terminal(binary, root):
    """What a terminal gets from one stream. The other stream is dropped."""

    def run(*arguments, stream="stdout", columns=200, **variables):
        ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 50, columns, 0, 0))
        streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, stream: theirs}
        environment = {**os.environ, "NO_COLOR": "", "TERM": "xterm", **variables}
        text = b""
        with subprocess.Popen([binary, *arguments], cwd=root, env=environment, **streams):
            os.close(theirs)
            with contextlib.suppress(OSError):  # Linux ends a closed terminal with an error.
                while more := os.read(ours, 65536):
                    text += more
        os.close(ours)
        return text.decode().replace("\r\n", "\n")

    return run


@pytest.mark.parametrize("command", [CHECK, SHOW])
def test_only_a_terminal_gets_colour(cli, root, on_terminal, command):
    piped = cli(*command, cwd=root)
    assert "\x1b" not in piped.stdout
    assert piped.stderr == ""
    coloured = on_terminal(*command)
    assert COLOUR.search(coloured)
    assert COLOUR.sub("", coloured).split() == piped.stdout.split()
    assert on_terminal(*command, NO_COLOR="1") == piped.stdout
    assert on_terminal(*command, TERM="dumb") == piped.stdout


@pytest.mark.parametrize("format", ["json", "junit", "sarif"])
def test_reports_for_programs_never_have_colour(on_terminal, format):
    assert "\x1b" not in on_terminal(*CHECK, "--format", format)


def test_progress_is_shown_and_then_cleared(on_terminal):
    progress = on_terminal(*CHECK, stream="stderr")
    assert re.search(r"\d", progress)
    assert progress.endswith("\r\x1b[K")
    assert on_terminal(*CHECK, stream="stderr", TERM="dumb") == ""


def test_a_narrow_terminal_gets_a_part_and_is_told(on_terminal):
    text = on_terminal(*SHOW, "--view", "tensor", columns=40, NO_COLOR="1")
    assert max(len(line) for line in text.splitlines() if "T" in line and ":0" in line) <= 40
    assert re.search(r"16 of 16 rows and \d of 16 columns", text)
