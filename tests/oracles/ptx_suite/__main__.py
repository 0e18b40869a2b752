"""Writes small PTX kernels that run every instruction which the executor models, and their specs.

    python3 tests/oracles/ptx_suite build/bin/layout-check FOLDER
    build/bin/layout-check conform FOLDER --seed 1

docs/results/conformance.md says how the device's answers are recorded. If `out[ROW, THREAD]`
differs, the kernel's file has a comment `// row ROW` after the instruction at fault.
"""

import json
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

import barriers
import control
import conversions
import copies
import floats
import integers
import memory
import mma
import tensor_copies
import warps
import wgmma
import wmma
from kernel import Kernel, spec_of


def families(binary: str) -> dict[str, Iterable[Kernel]]:
    command = [binary, "catalog", "--arch", "sm_90", "--format", "json"]
    catalog = json.loads(subprocess.check_output(command))["instructions"]
    return {
        "integers": integers.kernels(),
        "floats": floats.kernels(),
        "conversions": conversions.kernels(),
        "control": control.kernels(),
        "warps": warps.kernels(),
        "memory": memory.kernels(),
        "barriers": barriers.kernels(),
        "copies": copies.kernels(),
        "tensor_copies": tensor_copies.kernels(),
        "mma": mma.kernels(catalog),
        "wgmma": wgmma.kernels(catalog),
        "wmma": wmma.kernels(),
    }


def main(binary: str, folder: str) -> None:
    Path(folder).mkdir(parents=True, exist_ok=True)
    for family, members in families(binary).items():
        kernels = list(members)
        Path(folder, f"{family}.layout").write_text(spec_of(kernels))
        for kernel in kernels:
            Path(folder, f"{kernel.name}.ptx").write_text(kernel.ptx())


if __name__ == "__main__":
    main(*sys.argv[1:])
