import json
import os
import resource
import signal
import subprocess
import time

import pytest

ERRORS = [
    ("assert lame == 1", 1, 8, "no name 'lame'"),
    ("lane = 1\nassert lame == 1", 2, 8, "did you mean 'lane'"),
    ("assert injectve(abs, (4,))", 1, 8, "did you mean 'injective'"),
    ("assert (1 == 2, 'name')", 1, 8, "drop the brackets"),
    ("assert 1", 1, 8, "True or False"),
    ("assert (x > 0 for x in range(3))", 1, 8, "all(...)"),
    ("assert all(lambda: 0 for x in range(3))", 1, 8, "function as a condition"),
    ("assert injective(lambda i: i / 2, (4,))", 1, 28, "'//'"),
    ("assert 1.5j != 1", 1, 8, "outside the spec language"),
    ("assert 1._5 > 1", 1, 8, "not a number"),
    ("assert all(x == 1 or 2.5 for x in range(3))", 1, 22, "always true"),
    ("import numpy as np\nassert np.exq(1) > 0", 2, 8, "did you mean 'np.exp'"),
    ("import numpy as np\nx = np.ones((2, 3))\nassert (x @ x).ndim == 2", 3, 9, "3 columns"),
    ("import numpy as np\nassert int(np.uint8(200) + 100) == 300", 2, 8, "NumPy's array"),
    ("import numpy as np\nx = np.ones(3)\nx += 1\nassert True", 3, 1, "in place"),
    ("import numpy as np\nx = np.ones(3)\nx[0] = 2\nassert True", 3, 1, "changing a tensor"),
    ("def f():\n    while True: pass\nassert True", 2, 5, "'while'"),
    ("class A: pass\nassert True", 1, 1, "a class"),
    ("s = {1, 2}\nassert True", 1, 5, "a set"),
    ("assert 1 in {1} - {1}", 1, 19, "a set"),
    ("assert round(1) == 1", 1, 8, "round()"),
    ("assert (1, 2", 1, 8, "("),
    ("1 == 2\nassert True", 1, 1, "write 'assert'"),
    ("x = 1 // 0\nassert True", 1, 5, "ZeroDivisionError"),
    ("x = 1", 1, 1, "no claim"),
    ("", 1, 1, "no claim"),
    ("from nowhere import f\nassert True", 1, 21, "no module 'nowhere'"),
    ("assert injective(abs)", 1, 8, "not given 'shape'"),
    ("assert injective(lambda a: a, (2, 2))", 1, 8, "takes 1 argument"),
    ("assert injective(lambda a: None, (2,))", 1, 8, "must return an integer"),
    ("g = (x for x in range(3))\nassert all(g)", 2, 8, "only once"),
    ("a = []\nassert all(a.append(x) is None for x in range(3))", 2, 12, "cannot be changed"),
    ("a = [1]\nassert a == [1]\na.append(2)", 3, 1, "cannot be changed"),
    ("assert triton('#ttg.blocked<{', (4,)).shape == (4,)", 1, 8, "of the string"),
    ("assert instruction('v_mfma_f32_16x16x17_f16').m == 16", 1, 8, "v_mfma_f32_16x16x16"),
    ("assert fragment(lambda t, s: t * 3, 4, 1, 4).bases == ()", 1, 8, "thread 3 holds (9,)"),
    ("assert range(2) != range(0, 2)", 1, 8, "comparing a range"),
    ("def f():\n    n = 0\n    def g():\n        nonlocal n\n        n = 1", 4, 18, "nonlocal"),
]


@pytest.mark.parametrize("text, line, column, words", ERRORS)
def test_an_error_says_where_and_why(cli, text, line, column, words):
    done = cli("check", "-", stdin=text)
    assert done.returncode == 2
    (error, *_) = (row for row in done.stdout.splitlines() if ": error: " in row)
    assert error.startswith(f"<stdin>:{line}:{column}: error: ") and words in error
    assert words == "no claim" or f"{text.splitlines()[line - 1]}\n" in done.stdout


@pytest.mark.parametrize(
    "failing",
    [
        "while x[0] < 2: x = [2]",
        "try: x = [2]\nexcept Exception: pass",
        "def f():\n    global x\n    x = [2]\nf()",
        "exec('x = [2]')",
        "x.sort(); x.append(2)",
        "from other import *",
        "assert (x := [2]) == [2]",
    ],
)
def test_nothing_is_proved_about_what_a_failed_statement_may_have_changed(check, failing):
    assert check(f"x = [1]\n{failing}\nassert x == [1]")[-1]["verdict"] == "error"


def test_other_claims_are_still_decided(check):
    results = check("def f(): yield 1\nassert 1 < 2\nassert f() == 1\nassert 2 < 1")
    assert [result["verdict"] for result in results] == ["error", "proved", "error", "refuted"]


@pytest.mark.parametrize(
    "texts, status",
    [
        (["assert True"], 0),
        (["assert True", "assert all(False for x in ())"], 3),
        (["assert False", "assert all(False for x in ())"], 1),
        (["assert False", "assert ?"], 2),
        (["assert triton('#ttg.novel<{}>', (4,)).shape == (4,)"], 3),
        (["L = triton('#ttg.novel<{}>', (4,))\nassert L == L"], 3),
        ([], 2),
    ],
)
def test_exit_status(cli, tmp_path, texts, status):
    for number, text in enumerate(texts):
        (tmp_path / f"{number}.layout").write_text(text)
    assert cli(tmp_path).returncode == status


def test_a_missing_file_or_folder_is_an_error(cli):
    assert cli("no such.layout").returncode == 2
    assert cli("-", "-I", "no such", stdin="assert True").returncode == 2


@pytest.mark.parametrize("name", ["rules", "catalog", "conform"])
def test_a_folder_with_a_commands_name_does_not_pass_unread(cli, tmp_path, name):
    (tmp_path / name).mkdir()
    (tmp_path / name / "a.layout").write_text("assert 2 < 1")
    done = cli(name, cwd=tmp_path)
    assert done.returncode == 2 and f"layout-check check {name}" in done.stderr
    assert cli("check", name, cwd=tmp_path).returncode == 1


CLEAN = "def f(x):  # größe\n    if x:\n        return 1\n    return 0\n\nassert f(1) == 0, 'é'\n"


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("    ", "\t").encode(),
        CLEAN.replace("\n", "  \n").rstrip().encode(),
    ],
)
def test_a_file_as_people_save_it_equals_a_clean_one(cli, tmp_path, saved):
    path = tmp_path / "my specs" / "a b.layout"
    path.parent.mkdir()
    path.write_text(CLEAN, encoding="utf-8")
    clean = cli(path.parent, "--format", "json").json
    path.write_bytes(saved)
    assert cli(path.parent, "--format", "json").json == clean
    assert clean["summary"]["refuted"] == 1


PAST_A_LIMIT = {
    "brackets": "assert " + "(" * 5000 + "True" + ")" * 5000,
    "signs": "assert " + "-" * 100000 + "1 == 1",
    "a long sum": "assert " + "1 + " * 200000 + "1 > 0",
    "recursion": "def f(x): return f(x + 1)\nassert f(0) == 0",
    "a wide number": "assert 2 ** 2 ** 40 > 0",
    "a wide shift": "assert 1 << 2 ** 70 > 0",
    "a long list": "assert len([0] * 2 ** 40) > 0",
    "a doubling text": "t = 'a'\nfor i in range(99): t += t\nassert t != ''",
    "a list in itself": "a = []\na.append(a)\nassert a == [a, 1] or a == [a]",
    "a deep tuple": "t = ()\nfor i in range(300000): t = (t,)\nassert t == (t,)",
    "too many axes": "assert injective(lambda *point: 0, (2,) * 2**16)",
    "too many claims": "for i in range(2**30): assert True",
}


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_past_a_limit_it_refuses_within_4_gb(cli, name):
    def cap():
        if "ASAN_OPTIONS" not in os.environ:  # ASan reserves terabytes of addresses.
            resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))

    done = cli("-", stdin=PAST_A_LIMIT[name], preexec_fn=cap)
    assert done.returncode == 2 and "out of memory" not in done.stdout
    assert len(done.stdout) < 2000


HOARDS = {
    "lists": "T = [[0] * 2**20 for i in range(2**12)]\nassert len(T) > 0",
    "texts": "page = 'a' * 2**10 * 2**10\nassert len([page + str(i) for i in range(2**12)]) > 0",
    "numbers": "wide = 2**65000\nassert len([wide + i for i in range(2**21)]) > 0",
}


@pytest.mark.parametrize("name", HOARDS)
def test_values_that_are_each_small_enough_are_refused_together(check, name):
    error = check(HOARDS[name])[0]
    assert error["verdict"] == "error" and "512 MiB" in error["message"] and error["column"] > 1


def test_memory_that_is_given_back_can_be_used_again(check):
    text = "page = 'a' * 2**10 * 2**10\nassert [page + 'b' != '' for i in range(600)][-1]"
    assert check(text)[0]["verdict"] == "proved"


def test_many_claims_cannot_each_have_a_long_name(cli):
    done = cli("-", stdin="name = 'a' * 2**10 * 2**10\nfor i in range(300): assert True, name")
    assert done.returncode == 2 and len(done.stdout) < 100000


def test_the_solvers_of_other_threads_do_not_use_up_a_claims_memory(cli):
    claim = "all(i + j + k >= i ^ j for i in range(2**40) for j in range(2**20))"
    done = cli("-", "--jobs", 160, stdin=f"for k in range(160): assert {claim}")
    assert done.stdout.endswith("\n160 proved\n")


FACTORS = "assert all(a * b != (2**61 - 1) * (2**89 - 1) for a, b in grid(2**90, 2**90))"
ENDLESS = [
    FACTORS,
    "assert sum(x % 3 for x in range(2**60)) > 0",
    "for i in range(2**60): pass\nassert i > 0",
    "def f(n): return n < 1 or f(n - 1) and f(n - 1)\nassert f(99)",
    "t = ()\nfor i in range(99): t = (t, t)\nassert t == t[:]",
]


@pytest.mark.parametrize("engine", ["auto", "smt"])
@pytest.mark.parametrize("text", ENDLESS)
def test_a_time_out_is_unknown_with_a_hint(check, text, engine):
    result = check(text, "--timeout", "0.2", "--engine", engine)[-1]
    assert result["verdict"] == "unknown" and "--timeout" in result["message"]


def test_ctrl_c_prints_what_is_known(binary, tmp_path):
    (tmp_path / "a.layout").write_text(f"assert all(x < 4 for x in range(4))\n{FACTORS}, 'slow'")
    command = [binary, tmp_path, "--format", "json", "--jobs", "1", "--emit-smt2", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        while not list(tmp_path.glob("*.smt2")) and process.poll() is None:
            time.sleep(0.05)
        time.sleep(0.5)
        process.send_signal(signal.SIGINT)
        results = json.load(process.stdout)["results"]
    assert process.returncode == 130
    assert results[0]["verdict"] == "proved"
    assert (results[1]["name"], results[1]["verdict"]) == ("slow", "unknown")


def test_output_that_cannot_be_written_is_no_pass(binary):
    reader, closed_pipe = os.pipe()
    os.close(reader)
    for output in (closed_pipe, os.open("/dev/full", os.O_WRONLY)):
        done = subprocess.run(
            [binary, "-"], input=b"assert True", stdout=output, stderr=subprocess.PIPE
        )
        os.close(output)
        assert done.returncode == 2 and b"cannot write" in done.stderr
