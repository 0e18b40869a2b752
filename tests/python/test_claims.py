"""Claims on live functions. Where the domain is small, the oracle is to run them."""

import collections
import dataclasses
import enum
import functools
import importlib.util
import math
import re
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import layout_check as lc
import pytest

STRIDE = 5
ORDER = [2, 0, 3, 1]
WIDTHS = {"f16": 2, "f32": 4}
Tile = collections.namedtuple("Tile", "rows columns")


class Axis(enum.IntEnum):
    ROW = 0
    COLUMN = 1


@dataclasses.dataclass
class Swizzle:
    phases: int
    tile: Tile = Tile(4, 6)

    @property
    def mask(self):
        return self.phases - 1

    def phase(self, row):
        return row & self.mask

    def __call__(self, row, column):
        return row * self.tile.columns + (column ^ self.phase(row))

    @staticmethod
    def plain(row, column):
        return row - column


def closure(step):
    def inner(i, j, bias=step * 2, *, scale=STRIDE):
        nonlocal step
        return (i * step + bias) * scale + j

    return inner


def shadows(i, j):
    STRIDE, min = 3, max
    return min(i * STRIDE, sum(j for j in range(j + 1)))


def recursive(i, j, depth=3):
    return i if depth == 0 else recursive(j, i + j, depth - 1)


def doubled(f):
    @functools.wraps(f)
    def wrapper(*point):
        return 2 * f(*point)

    return wrapper


@doubled
def decorated(i, j):
    return i + j


@functools.lru_cache
def cached(i, j):
    assert i >= 0, "rows count from 0"
    return i * j


FIRST, SECOND = (lambda i, j: i + j), (lambda i, j: i - j)

FUNCTIONS = {
    "global": lambda i, j: i * STRIDE + ORDER[i] * j,
    "closure": closure(3),
    "two closures of one def": lambda i, j, f=closure(1), g=closure(2): f(i, j) - g(j, i),  # noqa: B008
    "shadowing": shadows,
    "recursion": recursive,
    "decorator": decorated,
    "cache": cached,
    "first lambda of a line": FIRST,
    "second lambda of a line": SECOND,
    "partial": functools.partial(closure(2), scale=7),
    "callable object": Swizzle(2),
    "method": Swizzle(4).__call__,
    "static method": Swizzle.plain,
    "enum": lambda i, j: (i, j)[Axis.COLUMN] * 9 + i,
    "dict": lambda i, j: i * WIDTHS["f32"] + j,
    "module": lambda i, j: math.prod((i, j, 3)),
    "layout": lambda i, j: lc.cute("(4,6):(7,1)")(i, j),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_means_what_it_does_when_run(name):
    f = FUNCTIONS[name]
    table = [[f(i, j) for j in range(6)] for i in range(4)]
    assert lc.equal(f, lambda i, j: table[i][j], (4, 6))
    table[2][5] += 1
    result = lc.equal(f, lambda i, j: table[i][j], (4, 6), engine="smt")
    assert result.refuted
    assert list(result.counterexample.values()) == [2, 5]


def test_a_cache_keeps_its_way_of_telling_true_from_1():
    def is_flag(x, _):
        return isinstance(x, bool)

    def differences(f):
        return lambda i: f(True, i) - f(1, i)

    typed = differences(functools.lru_cache(typed=True)(is_flag))
    untyped = differences(functools.cache(is_flag))
    assert (typed(0), untyped(0)) == (1, 0)
    assert lc.equal(typed, lambda i: 1, (4,))
    with pytest.raises(lc.Error, match="the cache takes True for 1"):
        lc.equal(untyped, lambda i: 1, (4,))


@pytest.mark.parametrize(
    "cache", [functools.cache, functools.lru_cache, functools.lru_cache(maxsize=2, typed=True)]
)
@pytest.mark.parametrize(
    "warm", [lambda f: f(1), lambda f: f(1, 0), lambda f: f(i=1), lambda f: f(1, bias=0)]
)
def test_what_a_cache_holds_must_be_what_the_source_gives(cache, warm):
    stride = 0
    f = cache(lambda i, bias=0: i * stride + bias)
    assert warm(f) == 0
    assert lc.equal(f, lambda i: 0, 4)
    stride = 1
    assert warm(f) == 0
    for claim in (lambda: lc.injective(f, 4), lambda: lc.fragment(lambda t, s: f(t), 4, 1, 4)):
        with pytest.raises(lc.Error, match="gives other results; call .*cache_clear"):
            claim()
    f.cache_clear()
    assert lc.injective(f, 4)


@pytest.mark.parametrize("key", [1.0, True])
def test_a_cache_that_answers_for_1_with_another_type_is_refused(key):
    f = functools.cache(lambda i, j: i if isinstance(i, int) and not isinstance(i, bool) else 0)
    assert f(key, 0) == f(1, 0) == f(0, 0)
    with pytest.raises(lc.Error, match="cache_clear"):
        lc.injective(f, (4, 1))


def test_a_claim_without_assert_is_required():
    lc.injective(abs, 4)
    with pytest.raises(AssertionError, match="refuted"):
        lc.injective(lambda i: 0, 4)
    with pytest.raises(AssertionError, match="vacuous"):
        lc.injective(abs, 0), "a name"  # noqa: B018
    with pytest.raises(AssertionError, match="refuted"):
        lc.check_text("assert 2 < 1")
    kept = lc.injective(lambda i: 0, 4)
    assert kept.refuted


def test_values_are_those_at_the_time_of_the_claim(monkeypatch):
    def f(i, j):
        return i * STRIDE + j

    assert lc.injective(f, (4, 6)).refuted
    monkeypatch.setitem(globals(), "STRIDE", 6)
    assert lc.injective(f, (4, 6))
    monkeypatch.setitem(globals(), "abs", lambda x: 0)
    assert lc.injective(lambda i: abs(i), 4).refuted


def test_prove_takes_any_claim():
    assert lc.prove(lambda: all(i ^ j < 2**40 for i in range(2**40) for j in range(8)))
    assert lc.prove(lambda: all(lc.injective(closure(s), (4, 5)) for s in range(1, 9)))
    result = lc.prove(lambda: all(i * 3 != 2**70 - 1 for i, _ in lc.grid(2**80, 2)))
    assert result.counterexample["i"] * 3 == 2**70 - 1
    empty = lc.prove(lambda: all(i < 0 for i in range(4) if i > 9))
    assert (empty.verdict, bool(empty), empty.refuted) == ("vacuous", False, False)


def test_the_other_claims():
    mfma = lc.instruction("v_mfma_f32_16x16x16_f16", "gfx942")
    a, b, d = mfma.A, mfma.B, mfma.D
    assert lc.inverse(a.element, a.holder, (64, 4), (16, 16))
    assert lc.inverse(a.element, b.holder, (64, 4), (16, 16)).refuted
    assert lc.covers(lambda i: i // 2, 8, 4, copies=2)
    assert lc.bijective(lambda i: i // 2, 8, 4).refuted
    assert lc.matmul(mfma, lc.load("A", a.element), lc.load("B", b.element), store=d.element)
    assert lc.matmul(mfma, lc.load("A", a.element), lc.load("B", a.element), d.element).refuted


def test_a_scaled_product_says_where_its_scales_lie():
    mfma = lc.instruction("v_mfma_scale_f32_16x16x128_f8f6f4", "gfx950")
    y = lc.load("B", mfma.B.element, scales=lambda t, s: (t // 16, t % 16))
    right = lc.load("A", mfma.A.element, scales=lambda t, s: (t % 16, t // 16))
    wrong = lc.load("A", mfma.A.element, scales=lambda t, s: (t % 16, 0))
    assert lc.matmul(mfma, right, y, mfma.D.element)
    assert lc.matmul(mfma, wrong, y, mfma.D.element).refuted


class TooWide(Exception):
    pass


def picky(i):
    if i == 3:
        raise TooWide(f"{i} is too wide")
    return i


def test_an_exception_refutes_the_claim_in_the_users_terms():
    result = lc.injective(picky, 8)
    assert (result.verdict, result.counterexample) == ("refuted", {"i": 3})
    assert "TooWide" in result.message
    assert not re.search("__lc|<layout_check>", str(result))
    assert str(result).startswith(f"{__file__}:{result.line}: refuted: injective(picky, (8,))")
    with pytest.raises(AssertionError, match="at i = 3"):
        result.require()


def test_a_refuted_claim_draws_itself():
    result = lc.injective(closure(0), (2, 5))
    assert "10 marked" in str(result.picture())
    assert "__lc" not in result._repr_html_()


def test_pytest_prints_why(tmp_path):
    (tmp_path / "test_mine.py").write_text("""
import layout_check as lc
def offset(row, column):
    assert column >= 0
    return row * 15 + column
def test_it():
    assert lc.injective(offset, (16, 16))
""")
    done = subprocess.run([sys.executable, "-m", "pytest"], cwd=tmp_path, capture_output=True)
    assert re.search(rb"E .*assert <refuted at row = .*offset\(1, 0\).* 15", done.stdout)


COUNTS = []


def counts(i):
    COUNTS.append(i)
    return len(COUNTS)


def rebinds(i):
    global STRIDE
    STRIDE += 1
    return i


class Done(StopIteration):
    pass


def stops(i):
    raise Done


class Shifty(int):
    def __add__(self, other):
        return 0


class Backwards(enum.IntEnum):
    ONE = 1

    def __mul__(self, other):
        return 0


class Absent:
    def __call__(self, i):
        return i

    def __bool__(self):
        return False


SHIFTY = Shifty(1)
ABSENT = Absent()
LOCK = threading.Lock()


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda i: i / 2, r"test_claims\.py:\d+:\d+: .*'/'"),
        (lambda i: i + missing, r"test_claims\.py:\d+:\d+: 'missing' is not defined"),  # noqa: F821
        (lambda i: SHIFTY + i, "Shifty"),
        (lambda i: Backwards.ONE * i, "Backwards"),
        (lambda i: i if ABSENT else 0, "truth value"),
        (lambda i, a=Swizzle(2), b=Swizzle(2): 0 if a == b else i, "function"),  # noqa: B008
        (lambda i, row=0: i if Axis.ROW is row else 0, "'is'"),
        (lambda i: LOCK and i, "lock"),
        (lambda i: hash(i), "hash"),
        (rebinds, "'global'"),
        (counts, r"test_claims\.py:\d+"),
        (stops, "StopIteration"),
        (eval("lambda i: i"), "cannot read the source"),
        (3, "function"),
    ],
)
def test_what_cannot_be_proved_about_is_an_error(function, message):
    with pytest.raises(lc.Error, match=message):
        lc.injective(function, 8)
    assert (COUNTS, STRIDE) == ([], 5)


def test_a_file_that_changed_after_its_import_is_not_believed(tmp_path):
    path = tmp_path / "maps.py"
    path.write_text("def f(i):\n    return i * 0\n")
    spec = importlib.util.spec_from_file_location("maps", path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    path.write_text("def f(i):\n    return i * 1  # mended\n")
    with pytest.raises(lc.Error, match="changed after it was imported"):
        lc.injective(module.f, 8)


@pytest.mark.parametrize(
    "action",
    [
        lambda: lc.prove(True),
        lambda: lc.prove(lambda: 1),
        lambda: lc.injective(abs, 4, engine="z3"),
        lambda: lc.injective(abs, 4, timeout=0),
        lambda: lc.injective(abs, 4, timeout=math.nan),
        lambda: lc.check(3),
        lambda: lc.rules("no such rule"),
        lambda: lc.check_text("assert 1 < 2").format("xml"),
    ],
)
def test_misuse_is_an_error(action):
    with pytest.raises(lc.Error):
        action()


def test_threads_may_prove_at_once():
    def decide(stride):
        return lc.injective(lambda i, j: i * stride + j, (2**20, 64)).verdict

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(decide, range(62, 66))) == ["refuted"] * 2 + ["proved"] * 2


def test_files_give_the_commands_report(cli, root):
    folder = root / "docs/examples/gate"
    report = lc.check(folder)
    assert (bool(report), report.exit_status, report.summary["refuted"]) == (False, 1, 1)
    assert "24 columns" in repr(report)
    for format in ("text", "json", "junit", "sarif"):
        assert report.format(format) == cli("check", folder, "--format", format).stdout
    assert lc.check_text(
        "from fragments import staged\nassert staged(1, 0, 64) == 72", include=folder
    )
    assert lc.rules("upcast_mxfp")
    assert not lc.check()
    assert not lc.check(folder / "missing.layout")


def test_the_documented_examples(root):
    subprocess.run(
        [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", root / "docs/examples/python"],
        check=True,
    )


def test_the_manuals_code_runs(root, tmp_path):
    blocks = re.findall(
        r"^```python\n(.*?)^```", (root / "docs/guide/python.md").read_text(), re.M | re.S
    )
    assert len(blocks) > 2
    shutil.copy(root / "docs/examples/embedding/reverse.cu", tmp_path)
    (tmp_path / "manual.py").write_text("\n".join(blocks))
    subprocess.run([sys.executable, "manual.py"], cwd=tmp_path, check=True)
