"""Compiles cases.py with the installed Triton, 3.1 or later, and keeps what it dumps.

    python3 compile.py OUT [--logs] [--lower] [--only PATTERN] && layout-check OUT

It needs no GPU. Triton wrote these dumps itself, so any alarm on them needs an explanation.
"""

import argparse
import contextlib
import importlib
import itertools
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

import triton
from cases import SWEEPS, Case
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.compiler.compiler import make_backend

RELEASE = tuple(int(part) for part in triton.__version__.split(".")[:2])


def gpu_target(arch: str) -> GPUTarget:
    if arch.startswith("sm_"):
        return GPUTarget("cuda", int(arch[3:]), 32)
    return GPUTarget("hip", arch, 64 if arch.startswith("gfx9") else 32)


def kernel_source(kernels: ModuleType, case: Case) -> ASTSource:
    kernel = getattr(kernels, case.kernel)
    types = [name if "<" in name else "*" + name for name in case.pointees.split()] + ["i32"]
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
    if kernels.__name__.startswith("gluon"):
        runtime = importlib.import_module("triton.experimental.gluon._runtime")
        return runtime.GluonASTSource(kernel, signature, constants, hints)
    return ASTSource(kernel, signature, constants, hints)


class Lowered(Exception):
    """Triton's own passes are done, and LLVM's would follow."""


def stop_before_llvm(*_: object) -> None:
    raise Lowered


def compile_to_ttgir(source: ASTSource, case: Case, arch: str, lower: bool) -> str:
    """Triton's own pipeline, stopped after that stage, or with `lower` after the next."""
    target = gpu_target(arch)
    backend = make_backend(target)
    options = backend.parse_options(dict(case.options))
    context = triton._C.libtriton.ir.context()
    triton._C.libtriton.ir.load_dialects(context)
    backend.load_dialects(context)
    stages = {}
    backend.add_stages(stages, options, *([source.language] if RELEASE >= (3, 4) else []))
    module = source.make_ir(
        *([target] if RELEASE >= (3, 5) else []),
        options,
        backend.get_codegen_implementation(*([options] if RELEASE >= (3, 3) else [])),
        *([backend.get_module_map()] if RELEASE >= (3, 2) else []),
        context,
    )
    metadata = {"target": target, **options.__dict__}
    if "ttir" in stages:
        module = stages["ttir"](module, metadata)
    module = stages["ttgir"](module, metadata)
    text = str(module)
    if lower:
        triton._C.libtriton.llvm.to_module = stop_before_llvm
        with contextlib.suppress(Lowered):
            stages["llir"](module, metadata)
    return text


@contextlib.contextmanager
def errors_to(path: Path) -> Iterator[None]:
    saved = os.dup(2)
    with path.open("w") as file:
        os.dup2(file.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(saved, 2)


def keep_dump(
    kernels: ModuleType, case: Case, arch: str, stem: Path, arguments: argparse.Namespace
) -> bool:
    """Compiles in a child, since Triton aborts on some of what a target lacks."""
    log = Path(f"{stem}.log")
    if os.fork() == 0:
        try:
            with errors_to(log):
                text = compile_to_ttgir(kernel_source(kernels, case), case, arch, arguments.lower)
            for folder in Path(__file__).parent, Path(triton.__file__).parents[1]:
                text = text.replace(f"{folder}/", "")
            Path(f"{stem}.ttgir").write_text(text)
            os._exit(0)
        except Exception as error:
            print(f"{stem.name}: {str(error).strip().splitlines()[-1]}", file=sys.stderr)
        finally:
            os._exit(1)
    compiled = os.wait()[1] == 0
    if not (compiled and arguments.logs):
        log.unlink()
    return compiled


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path)
    parser.add_argument("--logs", action="store_true", help="keep each pass's dump too")
    parser.add_argument("--lower", action="store_true", help="run the passes down to LLVM too")
    parser.add_argument("--only", default="", help="a pattern for the files' names")
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    if arguments.logs:
        os.environ["MLIR_ENABLE_DUMP"] = "1"
    outcomes = []
    for module, targets, cases in SWEEPS:
        try:
            kernels = importlib.import_module(module)
        except (ImportError, AttributeError) as lack:
            print(f"{module} is left out: {lack}", file=sys.stderr)
            continue
        for case, arch in itertools.product(cases, targets):
            name = "v{}.{}_{}_{}".format(*RELEASE, arch, case.name)
            if re.search(arguments.only, name):
                outcomes.append(keep_dump(kernels, case, arch, arguments.out / name, arguments))
    print(f"Triton {triton.__version__} compiled {sum(outcomes)} of {len(outcomes)} kernels")


if __name__ == "__main__":
    main()
