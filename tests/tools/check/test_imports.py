import pytest

CLAIM = "from other import f\nassert all(f(x) == x + 1 for x in range(2**30))"
PLAIN = "ONE = 1\ndef f(x): return x + ONE\n"


@pytest.mark.parametrize(
    "module",
    [
        "import torch\nfrom a.b import (c, d)\n" + PLAIN + "class A:\n    ONE = f = 2.5\n",
        "async def g():\n    f = ONE = await h(f'{x!r:>{w}}')\n" + PLAIN,
        PLAIN + "if __name__ == '__main__':\n    with open('x') as file: print(f(1) / 2)\n",
        "from tvm.runtime import convert\nlift = convert\ndef f(x): return lift(x + 1)",
        "import tvm\nimport tvm.tir\ndef f(x): return x + tvm.DataType('int8').bits // 8",
        "def g(x: 'PrimExpr') -> Any:\n    '''Doc.'''\n    return x + 1\nf = g",
        "A = [0, 1]\nB = A + [2]\nf = lambda x, at=1: x + A[at]",
        "from unknown import *\ndef f(x): return x + 1",
        "A = [1]\nassert len(A) == 1\nf = lambda x: x + A[0]\nif __name__ == '__main__': A.pop()",
        "D = {'a': 1}\nN = len(D)\ndef f(x): return x + D['a']",
        PLAIN + "print(f'{ONE} global {f}')\noptions = Options()\noptions.ONE = 2",
        "def unused(): exec('f = 0')\n" + PLAIN,
        "from helper import *\ndef f(x): return max(x + ONE, 0)",
        "import helper as h\nfrom .helper import ONE as one, absent\nf = lambda x: h.f(x) * one",
    ],
)
def test_only_what_is_needed_is_read(check, module):
    assert [result["verdict"] for result in check(CLAIM, other=module, helper=PLAIN)] == ["proved"]


@pytest.mark.parametrize(
    "module",
    [
        PLAIN + "ONE = 2",
        PLAIN + "ONE += 1",
        PLAIN + "x = 0; y, [z, ONE] = 1, (2, 3)",
        PLAIN + "def f(x): return x",
        PLAIN + "class f: pass",
        PLAIN + "del ONE",
        PLAIN + "for ONE in (2,): pass",
        PLAIN + "if x:\n    pass\nelse: ONE = 2",
        PLAIN + "with x as ONE: pass",
        PLAIN + "try: pass\nexcept E as ONE: pass",
        PLAIN + "match x:\n    case [ONE]: pass",
        PLAIN + "print(ONE := 2)",
        PLAIN + "from elsewhere import two as ONE",
        PLAIN + "from elsewhere import *",
        PLAIN + "def change():\n    global ONE\n    ONE = 2",
        PLAIN + "globals()['ONE'] = 2",
        PLAIN + "def change(): exec('ONE = 2', f.__globals__)\nchange()",
        PLAIN + "f.__code__ = other",
        "if x:\n    def f(x): return x + 1",
        "@jit\ndef f(x): return x + 1",
        "def twice(g): return g\n@twice\ndef f(x): return x + 1",
        "def f(x, one=ONE): return x + one\nONE = 1",
        "from numpy import *\ndef f(x): return max(x + 1, 0)",
        "from other import f",
        "def f(x): return x + bijective(abs, 1, 1)",
        "D = {'a': 1}\ndef add(k, v): D[k] = v\nadd('a', 2)\ndef f(x): return x + D['a']",
        "A = [2, 1]\nassert A.pop()\ndef f(x): return x + A[-1]",
        "A = [2, 1]\nprint(f'{A.pop()}')\ndef f(x): return x + A[-1]",
        "from functools import cache\n@cache\ndef t(): return [1]\nt().append(2)\n"
        "def f(x): return x + t()[-1]",
        PLAIN + "f'{(ONE := 2)}'",
        PLAIN + "eval('(ONE := 2)')",
        PLAIN + "\uff2fNE = 2",
        PLAIN + "import other\nother.ONE = 2",
        PLAIN + "if __name__ == '__main__': pass\nelse: ONE = 2",
        PLAIN + "__name__ = '__main__'\nif __name__ == '__main__': ONE = 2",
        "from helper import f\nimport helper\nhelper.ONE = 2",
        "import builtins\nbuiltins.max = min\ndef f(x): return max(x + 1, 0)",
        "def f(x, n=1): return x + n\ndef patch(g): g.__defaults__ = (2,)\npatch(f)",
        "A = [1]\nA[0] = 2\ndef f(x): return x + A[0]",
        "A = [1]\nA.append(2)\ndef f(x): return x + A[-1]",
        "A = [1]\nB = A\nB.append(2)\ndef f(x): return x + A[-1]",
        "A = [1]\ndef grow(): A.append(2)\n_ = grow()\ndef f(x): return x + A[-1]",
        "A = [1]\n_ = A.append(2)\nN = len(A)\ndef f(x): return x + N",
        "def f(x, seen=[]):\n    seen.append(x)\n    return x + len(seen)",
    ],
)
def test_a_name_that_may_mean_something_else_is_an_error(check, module):
    results = check(CLAIM, other=module, helper=PLAIN)
    assert {result["verdict"] for result in results} == {"error"}
    assert results[0]["file"] == "other.py"


def test_dots_are_folders_and_the_specs_own_folder_comes_first(check, tmp_path):
    (tmp_path / "tree/pkg/sub").mkdir(parents=True)
    (tmp_path / "tree/other.py").write_text("N = 1")
    (tmp_path / "tree/pkg/base.layout").write_text("N = int(injective(abs, 4))\nassert False")
    (tmp_path / "tree/pkg/sub/maps.py").write_text("from ..base import N\nM = N + 1")
    spec = "import pkg.sub.maps\nfrom other import N\nassert (pkg.sub.maps.M, N) == (2, 7)"
    assert check(spec, "-I", "tree", other="N = 7")[0]["verdict"] == "proved"


@pytest.mark.parametrize(
    "package, claim, verdict",
    [
        ("from . import sub", "pkg.sub.sub == 2", "proved"),
        ("from pkg import sub", "pkg.sub.sub == 2", "proved"),
        ("from .sub import sub", "pkg.sub == 2", "proved"),
        ("sub = 1", "pkg.sub == 1", "error"),
        ("from .sub import *", "pkg.listed == 3", "proved"),
        ("from .sub import *", "pkg.unlisted == 4", "error"),
    ],
)
def test_a_package_and_its_modules(check, tmp_path, package, claim, verdict):
    (tmp_path / "pkg").mkdir()
    (tmp_path / "pkg/__init__.py").write_text(package)
    (tmp_path / "pkg/sub.py").write_text("__all__ = ['listed']\nsub, listed, unlisted = 2, 3, 4")
    assert check(f"import pkg.sub\nassert {claim}")[0]["verdict"] == verdict


def test_only_tvms_own_convert_is_the_identity(check, tmp_path):
    (tmp_path / "tilelang").mkdir()
    (tmp_path / "tilelang/maps.py").write_text("def convert(x): return x + 1")
    spec = "from tilelang.maps import convert\nassert convert(1) == 1"
    assert check(spec)[0]["verdict"] == "refuted"


def test_a_near_name_is_suggested(check):
    assert "'to_thread'" in check("from m import to_thred", m="to_thread = 1")[0]["message"]
    assert "'layouts'" in check("from layuots import f", layouts="f = 1")[0]["message"]
