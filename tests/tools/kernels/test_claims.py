"""Launches as values of the spec language, and the ways in which one could pass unchecked."""

import pytest


@pytest.mark.parametrize(
    "claim, verdict, fault",
    [
        ("safe(copy())", "proved", None),
        ("computes(copy(), Y, X)", "proved", None),
        ("computes(copy(), Y, X[::-1])", "refuted", "wrong-value"),
        ("safe(copy(41))", "refuted", "out-of-bounds"),
        ("safe(copy(y=tensor('f32', 40)))", "refuted", "out-of-bounds"),
        ("not safe(copy(41))", "proved", None),
        ("not safe(copy())", "refuted", None),
        ("safe(copy(41)) or 1 == 2", "refuted", None),
        ("all(safe(copy(n)) for n in range(41))", "proved", None),
        ("all(safe(copy(n)) for n in range(42))", "refuted", "out-of-bounds"),
        ("all(safe(copy(n)) for n in range(0))", "vacuous", None),
        ("any(computes(copy(), Y, k * X) for k in range(3))", "proved", None),
        ("all(a.cost == a.least == 5 for a in copy().accesses)", "proved", None),
        ("len(copy(41).accesses) >= 0", "refuted", "out-of-bounds"),
    ],
)
def test_verdicts(claims, claim, verdict, fault):
    (result,) = claims(f"assert {claim}")
    assert (result["verdict"], result.get("fault")) == (verdict, fault)


@pytest.mark.parametrize(
    "claim",
    [
        "safe(run)",
        "not safe(run)",
        "not computes(run, Y, X)",
        "safe(run) or not safe(run)",
        "not any(safe(run) for i in range(3))",
        "all(i == 1 or not safe(run) for i in range(3))",
        "all(a.cost < 9 for a in run.accesses)",
        "computes(copy(), Y, run.result(Y))",
    ],
)
def test_an_undecided_launch_proves_nothing(claims, claim):
    (result,) = claims(f"run = copy(file='odd.ptx')\nassert {claim}")
    assert result["verdict"] == "unknown"
    assert "frobnicate" in result["message"]


@pytest.mark.parametrize(
    "text, verdict",
    [
        ("run = copy(41)\nassert X.shape == (40,)", "vacuous"),
        ("runs = [copy(41)]\nassert X.shape == (40,)", "vacuous"),
        ("after = copy(41).result(Y)\nassert X.shape == (40,)", "vacuous"),
        ("for n in (41, 40):\n  run = copy(n)\nassert safe(run)", "vacuous"),
        ("ok = safe(copy(41))\nassert X.shape == (40,)", "vacuous"),
        ("copy(41)\nassert 1 == 1", "error"),
        ("safe(copy(41))\nassert 1 == 1", "error"),
        ("assert copy(41)", "error"),
        ("assert copy().result(Y) == X", "error"),
        ("assert safe(copy()), safe(copy(41))", "error"),
        ("assert computes(copy(), X, X)", "error"),
        ("assert computes(copy(), output('f32', 40), X)", "error"),
        ("assert computes(copy(), Y, Y)", "error"),
        (
            "def f():\n  run = launch('copy.ptx', (X, Y, 41), 2, 32)\n  return True\nassert f()",
            "error",
        ),
    ],
)
def test_slips_do_not_pass(claims, text, verdict):
    assert {result["verdict"] for result in claims(text)} - {"proved"} == {verdict}


def test_a_counterexample_names_the_point_and_the_users_tensors(claims):
    (result,) = claims("""
        def make(size):
            t = tensor("f32", size)
            return t
        SHORT = make(39)
        assert all(safe(copy(n, SHORT)) for n in range(41))
    """)
    assert result["counterexample"] == {"n": 40}
    assert "SHORT" in result["message"]


def test_a_test_function_keeps_the_fault(claims):
    (result,) = claims("""
        def test():
            assert safe(copy(41)), "one too many"
            return True
        assert test()
    """)
    assert result["fault"] == "out-of-bounds"
    assert "one too many" in result["message"]


def test_results_feed_later_launches_and_compare_kernels(claims):
    results = claims("""
        Z = output("f32", 40)
        assert computes(copy(x=copy().result(Y), y=Z), Z, X)
        assert computes(copy(y=Z), Z, copy().result(Y))
        assert computes(copy(x=copy(41).result(Y), y=Z), Z, X)
        assert computes(copy(x=Y, y=Z), Z, X)
    """)
    assert [result.get("fault") for result in results] == [
        None,
        None,
        "out-of-bounds",
        "uninitialised",
    ]
    assert [result["verdict"] for result in results[:2]] == ["proved"] * 2


def test_values_are_laid_out_by_the_strides(claims):
    results = claims("""
        V, W = tensor("i32", (2, 3), strides=(1, 2), values=range(6)), output("i32", 6)
        assert computes(copy(6, V, W), W, [0, 3, 1, 4, 2, 5])
        assert computes(copy(6, V, W), W, [0, 1, 2, 3, 4, 5])
    """)
    assert [result["verdict"] for result in results] == ["proved", "refuted"]


def test_a_file_is_found_as_an_import_is(claims, folder):
    (folder / "lib").mkdir()
    (folder / "copy.ptx").rename(folder / "lib/moved.ptx")
    text = "assert safe(copy(file='moved.ptx'))"
    assert "there is no file 'moved.ptx'" in claims(text)[0]["message"]
    assert claims(text, "-I", "lib")[0]["verdict"] == "proved"


def test_code_that_names_its_parameters_takes_them_by_name(claims):
    (result,) = claims("assert computes(launch('copy.ptx', dict(n=40, y=Y, x=X), 2, 32), Y, X)")
    assert result["verdict"] == "proved"


def test_pointers_into_one_buffer(claims):
    results = claims("""
        T = tensor("f32", 80, writable=True)
        assert computes(copy(x=pointer(T, 40), y=T), T, tabulate(80, lambda i: T[40 + i % 40]))
        assert safe(copy(x=pointer(T, 1), y=T))
        assert safe(copy(x=pointer(T, 41), y=T))
        assert safe(copy(x=pointer(T, 81), y=T))
        assert safe(copy(x=pointer(tensor("e2m1", 800), 1)))
    """)
    assert [result.get("fault", result["verdict"]) for result in results] == [
        *("proved", "race", "out-of-bounds", "error", "error")
    ]
