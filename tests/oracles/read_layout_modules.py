"""Checks that every pure-integer function in TVM's and TileLang's layout modules is read rightly.

    python tests/oracles/read_layout_modules.py build/bin/layout-check FOLDER

FOLDER holds both wheels, unzipped. CPython runs each function, with a mock for every other
module, and `layout-check` must prove from the same source that it has those values.
"""

import argparse
import importlib.abc
import importlib.util
import inspect
import itertools
import json
import re
import subprocess
import sys
import types
from pathlib import Path
from unittest import mock

MODULES = [
    "tvm.s_tir.tensor_intrin.cuda",
    "tvm.s_tir.tensor_intrin.rocm",
    "tilelang.cuda.intrinsics.layout.mma_layout",
    "tilelang.cuda.intrinsics.layout.mma_sm70_layout",
    "tilelang.cuda.intrinsics.layout.mma_sp_layout",
    "tilelang.cuda.intrinsics.layout.utils",
    "tilelang.layout.gemm_sp",
    "tilelang.rocm.intrinsics.mfma_layout",
    "tilelang.rocm.intrinsics.utils",
    "tilelang.rocm.intrinsics.wmma_layout",
]
# Other parameters are indices, and take every value below INDEX_SIZES.
SETTINGS = {
    "basis": [[4, 2, 3]],
    "dtype": ["float32", "float16", "int8", "int4", "float8_e4m3"],
    "ind": [[0, 0], [13, 6]],
    "matrix": ["A", "B"],
    "rdna_gen": [10, 11, 12],
    "row_size": [64, 96],
    "stride": [64],
    "swizzle_bytes": [None, 32],
    "transposed": [False, True],
}
INDEX_SIZES = [64, 16, 2]


class DataType:
    def __init__(self, name):
        self.bits = int(re.search(r"\d+", name)[0])


class MockEverythingElse(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def __init__(self, folder):
        self.folder = folder

    def find_spec(self, name, path, target=None):
        if name in MODULES:
            file = self.folder / f"{name.replace('.', '/')}.py"
            return importlib.util.spec_from_file_location(name, file)
        if name.split(".")[0] in ("tvm", "tvm_ffi", "tilelang"):
            return importlib.util.spec_from_loader(name, self, is_package=True)

    def create_module(self, spec):
        module = mock.MagicMock(DataType=DataType, convert=lambda x: x, const=lambda x: x)
        module.register_global_func = lambda name: lambda function: function
        module.get_dp4a_intrin.return_value = None, None
        return module

    def exec_module(self, module):
        pass


def is_plain(value):
    if isinstance(value, tuple | list):
        return all(map(is_plain, value))
    return value is None or isinstance(value, int)


def claims_about(expression, value):
    """Pairs of a claim and its verdict. Raises TypeError for what is not made of integers."""
    if is_plain(value):
        yield f"{expression} == {value}", "proved"
    elif isinstance(value, tuple):
        for index, item in enumerate(value):
            yield from claims_about(f"{expression}[{index}]", item)
    elif isinstance(value, types.FunctionType):
        names = list(inspect.signature(value).parameters)
        settings = [name for name in names if name in SETTINGS]
        indices = [name for name in names if name not in SETTINGS]
        for chosen in itertools.product(*map(SETTINGS.get, settings)):
            fixed = dict(zip(settings, chosen, strict=True))
            arguments = ", ".join(repr(fixed[name]) if name in fixed else name for name in names)
            yield from claims_about_call(f"{expression}({arguments})", value, fixed, indices)
    else:
        raise TypeError(expression)


def claims_about_call(call, function, fixed, indices):
    if len(indices) > len(INDEX_SIZES):
        raise TypeError(call)
    sizes = INDEX_SIZES[: len(indices)]
    loops = "".join(f" for {i} in range({size})" for i, size in zip(indices, sizes, strict=True))

    def table(*point):
        if len(point) == len(sizes):
            return function(**fixed, **dict(zip(indices, point, strict=True)))
        return [table(*point, index) for index in range(sizes[len(point)])]

    try:
        values = table()
    except (ValueError, AssertionError):
        yield f"all(len([{call}]) == 1{loops or ' for _ in range(1)'})", "refuted"
        return
    if not indices:
        yield from claims_about(call, values)
    elif is_plain(values):
        yield f"all({call} == {values}{''.join(f'[{i}]' for i in indices)}{loops})", "proved"
    else:
        raise TypeError(call)


def verdicts_of(options, module, name, claims):
    spec = f"from {module} import {name}\n" + "".join(f"assert {c}\n" for c, _ in claims)
    words = [options.binary, "check", "-", "-I", options.folder, "--format", "json"]
    done = subprocess.run(words, input=spec, capture_output=True, text=True)
    return json.loads(done.stdout)["results"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    sys.dont_write_bytecode = True
    sys.meta_path.insert(0, MockEverythingElse(options.folder))

    read, wrong, others = 0, 0, []
    for module in MODULES:
        for name, function in vars(importlib.import_module(module)).items():
            if not isinstance(function, types.FunctionType) or function.__module__ != module:
                continue
            try:
                claims = list(claims_about(name, function))
            except (TypeError, AttributeError, NotImplementedError):
                claims = []
            if all(verdict != "proved" for _, verdict in claims):
                others.append(name)
                continue
            results = verdicts_of(options, module, name, claims)
            if [result["verdict"] for result in results] == [verdict for _, verdict in claims]:
                read += 1
            else:
                wrong += 1
                print(module, name, {(r["verdict"], r.get("message")) for r in results})
    print("Not functions of integers:", *others)
    print(f"{read} functions have CPython's values, and {wrong} do not")
    return wrong > 0 or read == 0


if __name__ == "__main__":
    sys.exit(main())
