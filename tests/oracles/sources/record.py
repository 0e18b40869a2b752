"""Writes what Triton's own interpreter makes of the cases.

    python tests/oracles/sources/record.py FOLDER/3.9 > tests/reference/triton/interpreter.jsonl

It needs NumPy, and the IR that sweep.py has left in that folder. A row has a kernel's IR at some
stages, its arguments, and every `step`th element of each tensor that it may write.
"""

import json
import os
import re
import sys
from pathlib import Path
from typing import Any

os.environ["TRITON_INTERPRET"] = "1"

import language  # noqa: E402, F401
import models  # noqa: E402, F401
import numpy as np  # noqa: E402
import triton.language as tl  # noqa: E402
from cases import CASES, TRITON_TYPES, Case, Tensor  # noqa: E402
from triton.runtime import interpreter  # noqa: E402

MOST_KEPT = 200
# The compiler chooses their order, or rounding or overflow decides too much.
LEFT_OUT = {"stored_cat", "stored_view", "matmul_half_sums", "attention_backward"}
LOWERED = {"linear_relu": ["90", "100", "gfx942"], "persistent_matmul": ["90", "100", "gfx942"]}

# The tensors are on the host already.
interpreter.GridExecutor._init_args_hst = lambda self, args, named: (args, named)
interpreter.GridExecutor._restore_args_dev = lambda *_: None


def contents(tensor: Tensor, number: int) -> np.ndarray:
    """tests/verifier/ttir/interpreter_test.cpp has the same values."""
    kind = {"f": "float", "i": "int", "u": "uint"}[tensor.type[0]] + tensor.type[1:]
    steps = (np.arange(np.prod(tensor.shape)) * 37 + number * 11) % 61 - 30
    values = tensor.values or (steps / 16 if tensor.type[0] == "f" else steps * 3000017)
    return np.array(values).astype(kind)


def pointer_to(array: np.ndarray, tensor: Tensor) -> Any:
    type = tl.str_to_ty("*" + TRITON_TYPES.get(tensor.type, tensor.type), None)
    return tl.tensor(interpreter.TensorHandle(np.array([array.ctypes.data], np.uint64), type), type)


def without_locations(text: str) -> str:
    text = re.sub(r"(?m)^#loc.*\n", "", text)
    return re.sub(r'(?m)^ +| loc\((?:"[^"]*"|[^()"]|\((?:[^()]|\([^()]*\))*\))*\)', "", text)


def row_of(case: Case, folder: Path) -> dict[str, Any]:
    passed = case.passed()
    arrays = {
        name: contents(each, number)
        for number, (name, each) in enumerate(passed.items())
        if isinstance(each, Tensor)
    }
    pointers = {name: pointer_to(array, passed[name]) for name, array in arrays.items()}
    case.kernel[case.grid](**(case.arguments | pointers))
    arguments = []
    for name, each in passed.items():
        if not isinstance(each, Tensor):
            arguments.append(each)
            continue
        entry = {"type": each.type, "shape": each.shape, "role": each.role, "values": each.values}
        if each.role != "input":
            step = arrays[name].size // MOST_KEPT | 1
            entry |= {"step": step, "after": [str(value) for value in arrays[name][::step]]}
        arguments.append(entry)
    files = [f"90/{case.name}.ttir"]
    files += [f"{arch}/{case.name}.ttgir" for arch in LOWERED.get(case.name, [])]
    stages = [without_locations((folder / file).read_text()) for file in files]
    row = {"name": case.name, "kernel": case.kernel.__name__, "grid": case.grid}
    return row | {"arguments": arguments, "stages": stages}


def main() -> None:
    for case in CASES.values():
        tensors = [each for each in case.arguments.values() if isinstance(each, Tensor)]
        # NumPy has no bf16 and no fp8.
        is_plain = all(each.type[0] in "fiu" and not each.block for each in tensors)
        if case.name in LEFT_OUT or not is_plain or not case.runs_on("90"):
            continue
        try:
            print(json.dumps(row_of(case, Path(sys.argv[1])), separators=(",", ":")))
        except Exception as error:
            print(f"{case.name} is left out: {str(error)[-100:]}", file=sys.stderr)


if __name__ == "__main__":
    main()
