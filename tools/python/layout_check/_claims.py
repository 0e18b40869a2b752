"""Claims about the caller's own functions."""

import itertools
import json
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Literal

from . import _native
from ._callers import caller, unless_dropped
from ._hosts import Traced
from ._native import Error, Instruction, Layout
from ._program import Call, Program, builtin
from ._results import Result, result_of

IndexMap = Callable[..., Any]
Shape = Sequence[int] | int
Engine = Literal["auto", "smt"]

TIMEOUT = 60.0


def _decide(program: Program, claim: str, name: str, engine: Engine, timeout: float) -> Result:
    spec = _native.Claim(f"{program.text}assert {claim}\n", engine, timeout)
    entry = json.loads(spec.decide())
    message = program.in_users_terms(entry.get("message", ""))
    if entry["verdict"] == "error":
        raise Error(program.in_users_terms("{file}:{line}:{column}: ".format(**entry)) + message)
    frame = caller()
    file, line = (frame.f_code.co_filename, frame.f_lineno) if frame else ("", 0)

    def draw(format: str) -> str:
        return spec.draw(file, line, name, message, format)

    return unless_dropped(
        result_of(entry, file=file, line=line, name=name, message=message, _draw=draw)
    )


def _decide_call(call: Call, engine: Engine, timeout: float) -> Result:
    program = Program()
    claim = program.expression(call)
    return _decide(program, claim, program.in_users_terms(claim), engine, timeout)


def prove(
    claim: Callable[[], object], *, engine: Engine = "auto", timeout: float = TIMEOUT
) -> Result:
    """Decides whether a function without parameters would return True, and does not run it.

    prove(lambda: all(i ^ j < 2**40 for i in range(2**40) for j in range(8)))
    """
    if not callable(claim):
        raise Error(f"prove() takes a function, such as `lambda: all(...)`, not {claim!r}")
    program = Program(claim)
    call = f"{program.expression(claim)}()"
    return _decide(program, call, getattr(claim, "__name__", "claim"), engine, timeout)


@builtin
def equal(
    f: IndexMap, g: IndexMap, shape: Shape, *, engine: Engine = "auto", timeout: float = TIMEOUT
) -> Result:
    """`f` and `g` agree at each point of `shape`."""
    return _decide_call(Call("equal", (f, g, _sizes(shape))), engine, timeout)


@builtin
def injective(
    f: IndexMap, shape: Shape, *, engine: Engine = "auto", timeout: float = TIMEOUT
) -> Result:
    """No two points of `shape` share a value."""
    return _decide_call(Call("injective", (f, _sizes(shape))), engine, timeout)


@builtin
def bijective(
    f: IndexMap, shape: Shape, to: Shape, *, engine: Engine = "auto", timeout: float = TIMEOUT
) -> Result:
    """`f` maps `shape` one-to-one onto `to`."""
    return _decide_call(Call("bijective", (f, _sizes(shape), _sizes(to))), engine, timeout)


@builtin
def covers(
    f: IndexMap,
    shape: Shape,
    to: Shape,
    copies: int = 1,
    *,
    engine: Engine = "auto",
    timeout: float = TIMEOUT,
) -> Result:
    """`f` stays in `to`, and reaches each of its points exactly `copies` times."""
    return _decide_call(Call("covers", (f, _sizes(shape), _sizes(to), copies)), engine, timeout)


@builtin
def inverse(
    f: IndexMap,
    g: IndexMap,
    shape: Shape,
    to: Shape,
    *,
    engine: Engine = "auto",
    timeout: float = TIMEOUT,
) -> Result:
    """`f` stays in `to`, `g` stays in `shape`, and each undoes the other."""
    return _decide_call(Call("inverse", (f, g, _sizes(shape), _sizes(to))), engine, timeout)


@builtin
def thread_local(src: Layout, dst: Layout, offsets: Sequence[int] | None = None) -> Result:
    """Each slot of `dst` is, in every thread, one slot of `src`: no data leaves its thread."""
    return _decide_call(Call("thread_local", (src, dst, offsets)), "auto", TIMEOUT)


@builtin
def describes(
    descriptor: int,
    memory: Layout | IndexMap,
    shape: Sequence[int],
    bits: int,
    arch: str,
    mn_major: bool = False,
    origin: Sequence[int] | None = None,
    base: int | None = None,
) -> Result:
    """A matrix descriptor finds the (mn, k) elements from `origin` on where `memory` has them."""
    arguments = descriptor, memory, shape, bits, arch, mn_major, origin, base
    return _decide_call(Call("describes", arguments), "auto", TIMEOUT)


@builtin
def load(matrix: Literal["A", "B"], f: IndexMap, scales: IndexMap | None = None) -> Call:
    """An operand of matmul(), in which slot `s` of thread `t` holds `matrix[f(t, s)]`.

    For a scaled instruction, `scales(t, s)` is the scale that the thread holds.
    """
    return Call("load", (matrix, f), {} if scales is None else {"scales": scales})


@builtin
def shared(matrix: Literal["A", "B"], f: IndexMap, scales: IndexMap | None = None) -> Call:
    """An operand in shared memory. `f` maps the instruction's coordinates to the matrix's."""
    return Call("shared", (matrix, f), {} if scales is None else {"scales": scales})


@builtin
def matmul(
    instr: Instruction,
    x: Call,
    y: Call,
    store: IndexMap,
    accumulate: IndexMap | None = None,
    metadata: IndexMap | None = None,
    selector: int = 0,
    *,
    engine: Engine = "auto",
    timeout: float = TIMEOUT,
) -> Result:
    """The loads, the instruction and the store compute A @ B."""
    given = {"accumulate": accumulate, "metadata": metadata}
    keywords: dict[str, object] = {"store": store}
    keywords |= {name: value for name, value in given.items() if value is not None}
    if selector != 0:
        keywords["selector"] = selector
    return _decide_call(Call("matmul", (instr, x, y), keywords), engine, timeout)


@builtin
def traced(f: IndexMap) -> IndexMap:
    """`f`, as a map that TVM will trace: a claim about it must hold there as well."""
    return Traced(f)


class _Grid:
    """Unlike itertools.product it can be walked again, as in a spec."""

    def __init__(self, sizes: Sequence[int]) -> None:
        self._axes = [range(size) for size in sizes]

    def __iter__(self) -> Iterator[tuple[int, ...]]:
        return itertools.product(*self._axes)


@builtin
def grid(*sizes: int) -> Iterable[tuple[int, ...]]:
    """The points of a box, with the last coordinate fastest."""
    return _Grid(sizes)


def _sizes(shape: Shape) -> object:
    """A plain tuple for any sequence, such as a torch.Size."""
    return tuple(map(operator.index, shape if isinstance(shape, Iterable) else [shape]))
