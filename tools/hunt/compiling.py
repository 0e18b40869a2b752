"""Compiles a case with the Triton that this process has imported, as far as a proof needs."""

import contextlib
import importlib.util
import os
import re
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from unittest import mock

import layout_check as lc
from cases import Case
from known_faults import PASS_AT_FAULT, PROXY_FENCE, with_proxy_fences


class Tensor:
    """Enough for Triton and for a capture. It has no memory."""

    device = "nowhere"

    def __init__(self, number: int, type_: str, size: int, is_near: bool):
        import triton.language as tl

        self.address, self.dtype, self.shape = (number + 1) << 32, getattr(tl, type_), (size,)
        self.is_near = is_near

    def data_ptr(self):
        return self.address

    def ptr_range(self):
        """A small one lets AMD's backend use buffer loads."""
        return self.shape[0] * self.element_size() if self.is_near else 1 << 31

    def stride(self):
        return (1,)

    def element_size(self):
        return self.dtype.primitive_bitwidth // 8


def import_triton(folder: Path) -> None:
    """Leaves out ptxas, AMD's code generator, linkers, PyTorch, and the installation's hash."""
    if not (folder / "triton").is_dir():
        sys.exit(f"{folder} does not hold Triton")
    sys.path.insert(0, str(folder))
    import triton.compiler.compiler as compiler
    import triton.runtime.cache as cache
    from triton._C.libtriton import llvm
    from triton.backends import backends

    def name_only(source, metadata, options):
        metadata["name"] = "kernel"
        return ""

    compiler.triton_key = cache.triton_key = lambda: ""
    llvm.link_extern_libs = lambda *arguments: None  # No step calls a library function.
    nvidia, amd = backends["nvidia"].compiler, backends["amd"].compiler
    nvidia.make_cubin = amd.make_hsaco = staticmethod(lambda *arguments: b"")
    amd.make_amdgcn = staticmethod(name_only)
    amd.is_within_2gb = staticmethod(lambda tensor: tensor.ptr_range() < 1 << 31)
    for backend in (nvidia, amd):
        backend.hash = lambda self: str(self.target)


@contextlib.contextmanager
def _without_passes(names):
    from triton._C.libtriton import passes

    with contextlib.ExitStack() as patches:
        for name in names:
            patches.enter_context(mock.patch.object(passes.ttgpuir, f"add_{name}"))
        yield


def launch_of(case: Case, folder: Path | None = None, target: str | None = None):
    """With a folder, the source is kept there, and the code names its lines."""
    text = case.kernel()
    is_near = case.seed // 10 % 3 > 0
    tensors = [Tensor(n, *each[1:], is_near) for n, each in enumerate(text.tensors)]
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TRITON_CACHE_DIR"] = scratch
        os.environ["TRITON_DISABLE_LINE_INFO"] = "0" if folder else "1"
        path = Path(folder or scratch, "kernel.py")
        path.write_text(text.source())
        spec = importlib.util.spec_from_file_location("generated", path)
        module = sys.modules["generated"] = importlib.util.module_from_spec(spec)
        skipped = {name for cause, name in PASS_AT_FAULT.items() if cause in case.avoided}
        with _without_passes(skipped), lc.capture(target or case.target) as launches:
            exec(compile(text.source(), path, "exec"), vars(module))
            module.kernel[(1,)](*tensors, 2, **text.options)
    (launch,) = launches
    if PROXY_FENCE not in case.avoided:
        return launch
    files = launch.kernel.files | {"ptx": with_proxy_fences(launch.kernel.files["ptx"])}
    return replace(launch, kernel=replace(launch.kernel, files=files))


def beliefs_of(case: Case) -> dict[str, dict[str, int]]:
    """What Triton's analysis says of each vector.

    It writes that on the parameter of a called function, so each print becomes a call.
    """
    from triton._C.libtriton import ir, passes

    ttgir = launch_of(replace(case, is_probed=True), target="sm_80").kernel.files["ttgir"]
    prints = re.compile(r'tt\.print " (v\d+): ".*? : (%\S+) : (tensor<.*>)')
    callees = "".join(
        f"tt.func private @{name}(%v: {type_}) {{ tt.return }}\n"
        for name, _, type_ in prints.findall(ttgir)
    )
    ttgir = prints.sub(r"tt.call @\1(\2) : (\3) -> ()", ttgir)
    context = ir.context()
    ir.load_dialects(context)
    with tempfile.NamedTemporaryFile("w") as file:
        print(ttgir.replace("tt.func public", callees + "tt.func public"), file=file, flush=True)
        module = ir.parse_mlir_module(file.name, context)
    manager = ir.pass_manager(context)
    passes.ttgpuir.add_coalesce(manager)
    manager.run(module, *["probe"] * (case.release >= (3, 6)))
    probes = re.findall(r"tt\.func private @(v\d+)(.*)", str(module))
    pattern = r"tt\.(contiguity|constancy|divisibility) = (\d+)"
    return {name: {key: int(n) for key, n in re.findall(pattern, rest)} for name, rest in probes}
