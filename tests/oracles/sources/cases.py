"""How a kernel of this folder is launched, and compiled without a GPU by any release of Triton."""

import dataclasses
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import triton
from triton.backends.compiler import GPUTarget

RELEASE = triton.__version__[:3]
TRITON_TYPES = {"f16": "fp16", "f32": "fp32", "f64": "fp64", "e4m3": "fp8e4nv", "e5m2": "fp8e5"}


@dataclasses.dataclass(frozen=True)
class Tensor:
    type: str
    shape: tuple[int, ...]
    role: str = "input"
    values: Sequence[int] | None = None
    block: tuple[int, ...] | None = None
    """It is passed as a descriptor with this block."""

    def signature(self) -> str:
        name = TRITON_TYPES.get(self.type, self.type)
        return f"tensordesc<{name}{list(self.block)}>" if self.block else f"*{name}"

    def spec(self) -> str:
        if self.role == "output":
            return f'output("{self.type}", {self.shape})'
        values = f", values={list(self.values)}" if self.values else ""
        writable = ", writable=True" if self.role == "writable" else ""
        return f'tensor("{self.type}", {self.shape}{values}{writable})'


def given(type: str, *shape: int, **more: Any) -> Tensor:
    return Tensor(type, shape, **more)


def out(type: str, *shape: int, **more: Any) -> Tensor:
    return Tensor(type, shape, "output", **more)


def inout(type: str, *shape: int, **more: Any) -> Tensor:
    return Tensor(type, shape, "writable", **more)


@dataclasses.dataclass(frozen=True)
class Case:
    name: str
    kernel: Any
    grid: tuple[int, ...]
    arguments: dict[str, Any]
    """Names in capitals are constexprs, unless they are tensors."""
    options: dict[str, int]
    releases: tuple[str, str]
    arch: int
    """The least NVIDIA architecture. AMD takes those of 80."""

    def is_constant(self, name: str) -> bool:
        return name.isupper() and not isinstance(self.arguments[name], Tensor)

    def runs_on(self, arch: str) -> bool:
        version = int(arch) if arch.isdigit() else 80
        return self.releases[0] <= RELEASE <= self.releases[1] and version >= self.arch

    def passed(self) -> dict[str, Any]:
        names = self.kernel.arg_names
        return {name: self.arguments[name] for name in names if not self.is_constant(name)}

    def source(self) -> Any:
        names = self.kernel.arg_names
        constants = {name: self.arguments[name] for name in names if self.is_constant(name)}
        types = {name: _type_of(value) for name, value in self.passed().items()}
        aligned = [names.index(name) for name, value in self.passed().items() if _is_aligned(value)]
        make = triton.compiler.ASTSource
        if type(self.kernel).__name__.startswith("Gluon"):
            from triton.experimental.gluon._runtime import GluonASTSource as make
        if RELEASE < "3.2":
            by_place = [{names.index(k): v for k, v in each.items()} for each in (types, constants)]
            return make(
                self.kernel, *by_place, triton.compiler.AttrsDescriptor(set(aligned), set())
            )
        if RELEASE == "3.2":
            hints = triton.backends.compiler.AttrsDescriptor.from_hints(dict.fromkeys(aligned, 16))
            return make(self.kernel, types, constants, hints)
        signature = {name: types.get(name, "constexpr") for name in names}
        return make(
            self.kernel, signature, constants, {(i,): [["tt.divisibility", 16]] for i in aligned}
        )

    def compile(self, arch: str) -> Any:
        if arch.isdigit():
            target = GPUTarget("cuda", int(arch), 32)
        else:
            target = GPUTarget("hip", arch, 64 if arch.startswith("gfx9") else 32)
        return triton.compile(self.source(), target=target, options=self.options)

    def save(self, built: Any, folder: Path) -> None:
        """Its files as Triton's cache has them, and a spec."""
        folder.mkdir(parents=True, exist_ok=True)
        code = "ptx" if "ptx" in built.asm else "llir"
        for stage in {"source", "ttir", "ttgir", code} & set(built.asm):
            (folder / f"{self.name}.{stage}").write_text(built.asm[stage])
        metadata = json.dumps(built.metadata._asdict(), default=vars)
        (folder / f"{self.name}.json").write_text(metadata)
        (folder / f"{self.name}.layout").write_text(self.spec(code) + "\nassert preserves(run)\n")

    def spec(self, code: str) -> str:
        passed = self.passed()
        tensors = {name: each for name, each in passed.items() if isinstance(each, Tensor)}
        lines = [f"{name.upper()} = {each.spec()}\n" for name, each in tensors.items()]
        names = [f"{k}={k.upper() if k in tensors else repr(v)}" for k, v in passed.items()]
        call = f'launch("{self.name}.{code}", dict({", ".join(names)}), grid={self.grid})'
        return f"{''.join(lines)}run = {call}\n"


def _type_of(value: Any) -> str:
    if isinstance(value, Tensor):
        return value.signature()
    return "fp32" if isinstance(value, float) else "i32"


def _is_aligned(value: Any) -> bool:
    return not value.block if isinstance(value, Tensor) else type(value) is int and value % 16 == 0


CASES: dict[str, Case] = {}


def case(
    *grid: int,
    name: str = "",
    since: str = "3.0",
    until: str = "3.9",
    arch: int = 80,
    **arguments: Any,
) -> Callable[[Any], Any]:
    """Registers a launch of the kernel. Arguments that start with num_ are Triton's options."""

    def register(kernel: Any) -> Any:
        options = {key: arguments.pop(key) for key in list(arguments) if key.startswith("num_")}
        called = name or kernel.__name__
        CASES[called] = Case(called, kernel, grid or (1,), arguments, options, (since, until), arch)
        return kernel

    return register
