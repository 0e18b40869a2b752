"""Compiles kernels.py with the installed Triton, 3.1 or later, and keeps what it dumps.

    python3 compile.py OUT [--logs] [--only PATTERN] && layout-check OUT

It needs no GPU. Triton wrote these dumps itself, so any alarm on them needs an explanation.
"""

import argparse
import contextlib
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.compiler.compiler import make_backend

import kernels

RELEASE = tuple(int(part) for part in triton.__version__.split(".")[:2])
TARGETS = "sm_75 sm_80 sm_90 sm_100 sm_120 gfx90a gfx942 gfx950 gfx1100 gfx1201 gfx1250".split()


class Case(NamedTuple):
    kernel: str
    pointees: str
    constants: tuple[int | str, ...]
    options: dict[str, int] = {}

    @property
    def name(self) -> str:
        options = [f"{key}{value}" for key, value in self.options.items()]
        return "_".join([self.kernel, *self.pointees.split(), *map(str, self.constants), *options])


CASES = [
    Case("matmul", "fp16 fp16 fp32", (128, 128, 64, 0)),
    Case("matmul", "fp16 fp16 fp16", (16, 16, 16, 1), {"num_warps": 8}),
    Case("matmul", "fp16 fp16 fp32", (256, 128, 32, 1), {"num_ctas": 2}),
    Case("matmul", "fp16 fp16 fp32", (256, 256, 64, 1), {"num_warps": 8, "num_stages": 2}),
    Case("matmul", "fp16 fp16 fp32", (64, 4, 64, 0), {"num_warps": 1}),
    Case("matmul", "fp16 fp16 fp32", (2, 64, 64, 0), {"num_warps": 2}),
    Case("matmul", "bf16 i8 fp32", (64, 32, 128, 0)),
    Case("matmul", "fp32 fp16 fp32", (64, 64, 32, 0)),
    Case("matmul", "fp32 fp32 fp32", (64, 16, 16, 1)),
    Case("matmul", "fp64 fp64 fp64", (32, 32, 32, 0)),
    Case("matmul", "fp8e5 fp8e5 fp32", (128, 64, 128, 0)),
    Case("matmul", "i8 i8 i32", (64, 128, 64, 1)),
    Case("batched", "fp16 fp16 fp32", (2, 32, 64, 32)),
    Case("batched", "fp32 fp32 fp32", (8, 16, 16, 16)),
    Case("attention", "fp16 fp16 fp16 fp32", (128, 64, 64)),
    Case("attention", "fp8e5 fp8e5 fp8e5 fp32", (64, 32, 128), {"num_warps": 8}),
    Case("gram_chain", "bf16 fp32", (128, 64)),
    Case("nibbles", "fp16 i8 fp32", (64, 64, 128)),
    Case("scaled", "u8 bf16 u8 fp32", (128, 128, 128, "e2m1", "bf16")),
    Case("scaled", "bf16 u8 u8 fp32", (32, 64, 64, "bf16", "e4m3")),
    Case("scaled", "u8 u8 u8 fp32", (128, 128, 256, "e2m1", "e2m1")),
    Case("scaled", "u8 u8 u8 fp32", (32, 32, 128, "e5m2", "e2m1")),
    Case("scaled", "u8 u8 u8 fp32", (128, 16, 128, "e4m3", "e4m3"), {"num_warps": 8}),
    Case("gated", "fp16 fp16 fp32", (128, 64)),
    Case("statistics", "fp32 fp32", (32, 128)),
    Case("statistics", "fp32 fp32", (2, 4), {"num_ctas": 2}),
    Case("shuffles", "fp16 fp16", (16, 64)),
    Case("described", "fp16 fp16 fp32", (128, 128, 64, 0)),
    Case("described", "fp16 fp16 fp32", (128, 128, 64, 1)),
]


def gpu_target(arch: str) -> GPUTarget:
    if arch.startswith("sm_"):
        return GPUTarget("cuda", int(arch[3:]), 32)
    return GPUTarget("hip", arch, 64 if arch.startswith("gfx9") else 32)


def kernel_source(case: Case) -> ASTSource:
    kernel = getattr(kernels, case.kernel)
    types = ["*" + pointee for pointee in case.pointees.split()] + ["i32"]
    signature = dict(zip(kernel.arg_names, types, strict=False))
    constants = dict(zip(kernel.arg_names[len(types) :], case.constants, strict=True))
    aligned = range(len(types))
    if RELEASE >= (3, 3):
        signature |= dict.fromkeys(constants, "constexpr")
        hints = {(index,): [["tt.divisibility", 16]] for index in aligned}
    elif RELEASE == (3, 2):
        properties = {"tt.divisibility": list(aligned), "tt.equal_to": []}
        hints = triton.backends.compiler.AttrsDescriptor.from_dict(
            {"arg_properties": properties, "cls": "AttrsDescriptor"}
        )
    else:
        hints = triton.compiler.AttrsDescriptor(tuple(aligned), ())
    return ASTSource(kernel, signature, constants, hints)


def compile_to_ttgir(case: Case, arch: str) -> str:
    """Triton's own pipeline, stopped before LLVM."""
    target = gpu_target(arch)
    backend = make_backend(target)
    options = backend.parse_options(dict(case.options))
    context = triton._C.libtriton.ir.context()
    triton._C.libtriton.ir.load_dialects(context)
    backend.load_dialects(context)
    stages = {}
    source = kernel_source(case)
    backend.add_stages(stages, options, *([source.language] if RELEASE >= (3, 4) else []))
    module = source.make_ir(
        *([target] if RELEASE >= (3, 5) else []),
        options,
        backend.get_codegen_implementation(*([options] if RELEASE >= (3, 3) else [])),
        *([backend.get_module_map()] if RELEASE >= (3, 2) else []),
        context,
    )
    metadata = {"target": target, **options.__dict__}
    return str(stages["ttgir"](stages["ttir"](module, metadata), metadata))


@contextlib.contextmanager
def errors_to(path: Path) -> Iterator[None]:
    saved = os.dup(2)
    with path.open("w") as file:
        os.dup2(file.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(saved, 2)


def keep_dump(case: Case, arch: str, stem: Path, logs: bool) -> bool:
    """Compiles in a child, since Triton aborts on some of what a target lacks."""
    log = Path(f"{stem}.log")
    if os.fork() == 0:
        try:
            with errors_to(log):
                text = compile_to_ttgir(case, arch)
            folder = str(Path(kernels.__file__).parent) + "/"
            Path(f"{stem}.ttgir").write_text(text.replace(folder, ""))
            os._exit(0)
        except Exception as error:
            print(f"{stem.name}: {str(error).strip().splitlines()[-1]}", file=sys.stderr)
        finally:
            os._exit(1)
    compiled = os.wait()[1] == 0
    if not (compiled and logs):
        log.unlink()
    return compiled


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path)
    parser.add_argument("--logs", action="store_true", help="keep each pass's dump too")
    parser.add_argument("--only", default="", help="a pattern for the files' names")
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    if arguments.logs:
        os.environ["MLIR_ENABLE_DUMP"] = "1"
    outcomes = [
        keep_dump(case, arch, arguments.out / name, arguments.logs)
        for case in CASES
        for arch in TARGETS
        if re.search(arguments.only, name := "v{}.{}_{}_{}".format(*RELEASE, arch, case.name))
    ]
    print(f"Triton {triton.__version__} compiled {sum(outcomes)} of {len(outcomes)} kernels")


if __name__ == "__main__":
    main()
