"""Formulas have NumPy's shapes, kinds, values and refusals."""

import math
import re
from pathlib import Path
from typing import Any

import layout_check as lc
import numpy as np
import pytest
import random_formulas


@pytest.fixture(scope="module")
def cases() -> list[tuple[str, Any]]:
    drawn: list[tuple[str, Any]] = random_formulas.cases(rounds=12)
    assert 0.1 < sum(value is None for _, value in drawn) / len(drawn) < 0.3
    return drawn


def given(array: Any) -> lc.Expression:
    """It lies in memory with its axes reversed, and with gaps."""
    strides = [2 * math.prod(array.shape[:axis]) for axis in range(array.ndim)]
    return lc.tensor(array.dtype, array.shape, strides, values=array)


def test_numpys_functions_give_what_they_give_for_arrays(cases: list[tuple[str, Any]]) -> None:
    names = {name: given(array) for name, array in random_formulas.leaves().items()} | {"np": np}
    for text, wanted in cases:
        if wanted is None:
            with pytest.raises((lc.Error, TypeError)):
                eval(text, names)
                pytest.fail(text)
            continue
        formula = eval(text, names)
        assert isinstance(formula, lc.Expression), text
        got = np.asarray(formula)
        assert (got.shape, got.dtype.kind) == (wanted.shape, wanted.dtype.kind), text
        np.testing.assert_allclose(got, wanted, 1e-12, 1e-12, err_msg=text)


def test_specs_give_the_same(cases: list[tuple[str, Any]]) -> None:
    lines = ["import numpy as np"]
    for name, array in random_formulas.leaves().items():
        lines.append(
            f"{name} = tensor(np.{array.dtype}, {array.shape}, values={array.ravel().tolist()})"
        )
    lines.append("""def agrees(x, shape, values):
    pairs = zip(x.ravel(), values)
    return x.shape == shape and all(abs(a.item() - b) <= 1e-12 * (1 + abs(b)) for a, b in pairs)""")
    for text, wanted in cases:
        if wanted is None:
            lines.append(f"assert {text}.ndim >= 0")
        elif wanted.size == 0:
            lines.append(f"assert {text}.shape == {wanted.shape}")
        else:
            lines.append(f"assert agrees({text}, {wanted.shape}, {wanted.ravel().tolist()})")
    results = lc.check_text("\n".join(lines), "formulas.layout").results
    for (text, wanted), result in zip(cases, results, strict=True):
        # What no tensor enters gives no plain number, as the sum of an empty slice does not.
        if wanted is not None and "out of NumPy's array" not in result.message:
            assert result, text
        else:
            assert result.verdict == "error", text
    assert sum(map(bool, results)) > 0.75 * len(cases)


def test_the_manual_is_run_and_names_what_there_is() -> None:
    page = (Path(__file__).parents[2] / "docs/reference/formulas.md").read_text()
    (example,) = re.findall(r"^```python\n(.*?)^```", page, re.M | re.S)
    names = dict(vars(lc))
    exec(example, names)
    table = page[page.index("| Arithmetic |") : page.index("| Constants and types")]
    functions = [f"np.{name}" for row in re.findall(r"\| `(.*?)`", table) for name in row.split()]
    methods = [f"X.{name}" for name in re.findall(r"Methods \| `(.*)`", page)[0].split()]
    assert len(functions) > 100
    claims = [f"assert {name} is not None" for name in functions + methods]
    claims += [f"assert {name}.shape == {names[name].shape}" for name in ("attention", "twisted")]
    assert lc.check_text(example + "\n".join(claims), "manual.layout")


def test_the_functions_that_numpy_lacks() -> None:
    x = np.linspace(-2, 3, 12).reshape(3, 4)
    powers = np.exp(x - x.max(0))
    assert np.allclose(np.asarray(lc.softmax(x, 0)), powers / powers.sum(0))
    assert np.allclose(np.asarray(lc.sigmoid(x)), (1 + np.tanh(x / 2)) / 2)
    assert np.allclose(np.asarray(lc.rsqrt(x + 3)), (x + 3) ** -0.5)
    assert np.allclose(np.asarray(lc.erf(x)), np.vectorize(math.erf)(x))
    masked = lc.softmax(np.where(np.tri(2), given(x[:2, :2]), -np.inf))
    assert masked.tolist()[0] == [1, 0]


def test_expand24_undoes_pruning() -> None:
    rng = np.random.default_rng(1)
    kept = np.sort(rng.random((2, 3, 24, 4)).argsort(-1)[..., :2], -1)
    values = rng.integers(1, 9, kept.shape)
    dense = np.zeros((2, 3, 24, 4), int)
    np.put_along_axis(dense, kept, values, -1)
    words = (kept.reshape(2, 3, 3, 16) << 2 * np.arange(16)).sum(-1)
    expanded = lc.expand24(values.reshape(2, 3, 48), words)
    assert expanded.tolist() == dense.reshape(2, 3, 96).tolist()


def test_integers_have_no_bound() -> None:
    x = given(np.array([3, 200], np.uint8))
    assert (x * 0x9E3779B97F4A7C15 >> 64).tolist() == [1, 123]
    assert (x + 100).tolist() == [103, 300]
    assert (x + 100).astype(np.uint8).tolist() == [103, 44]
    assert (np.array([2**64 - 1], np.uint64) % x).tolist() == [0, 15]


@pytest.mark.parametrize(
    "text, words",
    [
        ("np.sort(x)", "cannot use np.sort"),
        ("np.arctan(x)", "cannot use np.arctan"),
        ("np.sum(x, where=True)", "no parameter 'where'"),
        ("np.ones(3).__iadd__(x)", "write x = x + y"),
        ("x.reshape(3, order='F')", "must be 'C'"),
        ("x.__setitem__(0, 1)", "cannot be changed"),
        ("x + np.nan", "NaN"),
        ("x + {}", "not of a dict"),
        ("x[0.5]", "must be an integer"),
        ("2 ** -x", "2.0 ** n"),
        ("bool(x)", "not one number"),
        ("x.astype('f17')", "no element type 'f17'"),
        ("np.broadcast_to(x, (2**40, 2**40, 3))", "at most 2^48"),
        ("lc.tabulate((2**20, 2**20), max)", "at most 2^26"),
        ("lc.tabulate(2, lambda i: x)", "one number"),
    ],
)
def test_what_is_not_modelled_is_refused(text: str, words: str) -> None:
    with pytest.raises(lc.Error) as refusal:
        eval(text, {"x": given(np.arange(3)), "np": np, "lc": lc})
    assert words in str(refusal.value)
