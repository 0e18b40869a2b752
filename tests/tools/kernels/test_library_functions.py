"""The code of CUDA's math library is taken for its functions, and no other code is."""

import re

SPEC = """
import numpy as np
X, Y = tensor("f32", 2), output("f32", 5)
formula = np.stack([np.exp(X[0]), erf(X[0]), np.tanh(X[0]), np.log(X[1]), np.log2(X[1])])
"""


def verdicts(check, folder, kernels):
    claims = ""
    for i, text in enumerate(kernels):
        (folder / f"k{i}.ptx").write_text(text)
        claims += f'assert computes(launch("k{i}.ptx", (X, Y), 1, 1), Y, formula)\n'
    return [result["verdict"] for result in check(SPEC + claims)]


def test_the_library_is_recognised(check, cases, tmp_path):
    assert verdicts(check, tmp_path, [(cases / "idioms/library.ptx").read_text()]) == ["proved"]


def test_no_constant_of_it_can_change(check, cases, tmp_path):
    text = (cases / "idioms/library.ptx").read_text()
    # Infinities are only for arguments whose logarithm has no value.
    constants = list(re.finditer(r"0f(?![7F]F800000)([0-9A-F]{8})", text))
    mutants = [
        f"{text[: each.start(1)]}{int(each[1], 16) ^ 1:08X}{text[each.end(1) :]}"
        for each in constants
    ]
    assert len(mutants) > 50
    found = verdicts(check, tmp_path, mutants)
    assert [
        each[0] for each, verdict in zip(constants, found, strict=True) if verdict == "proved"
    ] == []


def test_sine_cosine_and_round(check, cases, tmp_path):
    text = (cases / "idioms/angles.ptx").read_text()
    # Infinity and some zeros are only for an infinite angle.
    constants = list(re.finditer(r"0f(?!7F800000|00000000)([0-9A-F]{8})", text))
    kernels = [text] + [
        f"{text[: each.start(1)]}{int(each[1], 16) ^ 1:08X}{text[each.end(1) :]}"
        for each in constants
    ]
    spec = """
import numpy as np
X, Y = tensor("f32", 1), output("f32", 3)
nearest = np.where(X < 0, np.ceil(X - 0.5), np.floor(X + 0.5))
formula = np.concatenate([np.sin(X), np.cos(X), nearest])
"""
    for i, kernel in enumerate(kernels):
        (tmp_path / f"k{i}.ptx").write_text(kernel)
        spec += f'assert computes(launch("k{i}.ptx", (X, Y), 1, 1), Y, formula)\n'
    found = [result["verdict"] for result in check(spec)]
    assert found[0] == "proved"
    assert len(found) > 15
    assert "proved" not in found[1:]
