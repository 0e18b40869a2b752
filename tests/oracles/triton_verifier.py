"""Asks an installed Triton, 3.1 or later, whether it accepts a module."""

import contextlib
import os
import re
import resource
import tempfile
from pathlib import Path

from triton._C import libtriton
from triton.backends.compiler import GPUTarget
from triton.compiler.compiler import make_backend

CONTEXT = libtriton.ir.context()
for owner in libtriton.ir, libtriton.nvidia, libtriton.amd:
    owner.load_dialects(CONTEXT)


class Lowered(Exception):
    """Triton's own passes are done, and LLVM's would follow."""


def stop_before_llvm(*_: object) -> None:
    raise Lowered


def lower(module: object, text: str) -> None:
    """Triton 3.4 or later."""
    from triton.backends.compiler import Language

    def count(name: str) -> int:
        return int(re.search(rf'"ttg.{name}" = (\d+)', text)[1])

    vendor, arch = re.search(r'ttg.target = "(\w+):(\w+)"', text).groups()
    target = GPUTarget(vendor, int(arch) if arch.isdigit() else arch, count("threads-per-warp"))
    backend = make_backend(target)
    options = backend.parse_options(
        {"num_warps": count("num-warps"), "num_ctas": count("num-ctas")}
    )
    stages = {}
    backend.add_stages(stages, options, Language.TRITON)
    module.context = CONTEXT
    libtriton.llvm.to_module = stop_before_llvm
    with contextlib.suppress(Lowered):
        stages["llir"](module, {"target": target, **options.__dict__})


def objection(text: str, lowering: bool = False) -> str | None:
    """The first error of Triton's parser, verifier or lowering. It may abort, so a child asks."""
    with tempfile.TemporaryDirectory() as folder:
        module, errors = Path(folder, "k.ttgir"), Path(folder, "errors")
        module.write_text(text)
        if os.fork() == 0:
            try:
                resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
                os.dup2(os.open(errors, os.O_WRONLY | os.O_CREAT), 2)
                parsed = libtriton.ir.parse_mlir_module(str(module), CONTEXT)
                if lowering:
                    lower(parsed, text)
                os._exit(0)
            finally:
                os._exit(1)
        if os.wait()[1] == 0:
            return None
        said = errors.read_text(errors="replace")
        reason = said.partition("Assertion ")[2] or said.partition("error: ")[2]
        return reason.partition("\n")[0] or "it aborts"
