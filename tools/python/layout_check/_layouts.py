"""Making layouts. Each function calls the spec's builtin of its name, so the two cannot differ.

An encoding may be left without a shape, to be another's parent.
"""

import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, SupportsIndex

from . import _gluon, _native
from ._native import Error, Layout, Undecided, UnknownEncoding
from ._program import Call, Program, builtin

Sizes = Sequence[int]
Bases = Sequence[Sequence[int]]


def literal(value: object) -> str:
    value = _gluon.unwrapped(value)
    if value is None or isinstance(value, bool | str | Layout):
        return repr(value)
    if isinstance(value, SupportsIndex) and not getattr(value, "ndim", 0):
        return str(operator.index(value))
    if isinstance(value, Iterable):
        return f"[{', '.join(map(literal, value))}]"
    if _gluon.is_layout(value):
        return f"triton({_gluon.attribute_of(value)!r})"
    raise Error(f"a layout is made of integers, lists and layouts, not of {value!r}")


def _evaluate(program: Program, expression: str) -> Layout:
    try:
        return _native.evaluate(program.text, expression)
    except Error as error:
        raise type(error)(program.in_users_terms(str(error))) from None


def make_layout(name: str, /, *arguments: object, **keywords: object) -> Layout:
    """Keywords that are None or False are left to the builtin's defaults."""
    parts = list(map(literal, arguments))
    for key, value in keywords.items():
        if not key.isidentifier():
            raise Error(f"{key!r} is not a name")
        if value is not None and value is not False:
            parts.append(f"{key}={literal(value)}")
    try:
        return _evaluate(Program(), f"{name}({', '.join(parts)})")
    except Undecided as undecided:
        # The arguments are literals, so no solver runs, and only the encoding can be to blame.
        raise UnknownEncoding(str(undecided)) from None


@builtin
def linear(
    *, shape: Sizes | None = None, outs: Sequence[str] | None = None, **bases: Bases
) -> Layout:
    """From the bases of each input: linear(register=[[0, 1]], lane=[[1, 0]], shape=(2, 2))."""
    return make_layout("linear", **bases, shape=shape, outs=outs)


@builtin
def triton(
    text: object, shape: Sizes | None = None, bits: int | None = None, release: str | None = None
) -> Layout:
    """From an encoding as Triton prints it, or from one of Gluon's layouts or what it prints."""
    if not isinstance(text, str):
        shape = getattr(_gluon.unwrapped(text), "shape", None) if shape is None else shape
        release = _gluon.release() if release is None else release
        text = _gluon.attribute_of(text)
    return make_layout("triton", text, shape=shape, bits=bits, release=release)


@builtin
def tilelang(text: object, lanes: int | None = None) -> Layout:
    """From TileLang's Layout or Fragment, or from what it prints."""
    return make_layout("tilelang", text if isinstance(text, str) else repr(text), lanes=lanes)


@builtin
def iree(text: object, lanes: int | None = None) -> Layout:
    """From IREE's nested_layout attribute, or from what it prints."""
    return make_layout("iree", str(text), lanes=lanes)


@builtin
def fragment(
    f: Callable[[int, int], Any], threads: int, slots: int, lanes: int, shape: Sizes | None = None
) -> Layout:
    """What f(thread, slot) says that threads hold. None masks a slot. If linear, it has bases."""
    program = Program()
    call = Call("fragment", (f, threads, slots, lanes), {} if shape is None else {"shape": shape})
    return _evaluate(program, program.expression(call))


@builtin
def blocked(
    size_per_thread: Sizes,
    threads_per_warp: Sizes,
    warps_per_cta: Sizes,
    order: Sizes,
    shape: Sizes | None = None,
    cga: Bases | None = None,
) -> Layout:
    tile = size_per_thread, threads_per_warp, warps_per_cta
    return make_layout("blocked", *tile, order, shape=shape, cga=cga)


@builtin
def sliced(dim: int, parent: object, shape: Sizes | None = None) -> Layout:
    return make_layout("sliced", dim, parent, shape=shape)


@builtin
def nvidia_mma(
    version: int,
    warps_per_cta: Sizes,
    instr_shape: Sizes,
    shape: Sizes | None = None,
    cga: Bases | None = None,
) -> Layout:
    return make_layout("nvidia_mma", version, warps_per_cta, instr_shape, shape=shape, cga=cga)


@builtin
def amd_mfma(
    version: int,
    warps_per_cta: Sizes,
    instr_shape: Sizes,
    shape: Sizes | None = None,
    transposed: bool = False,
    tiles_per_warp: Sizes | None = None,
    element_bits: int | None = None,
    cga: Bases | None = None,
) -> Layout:
    return make_layout(
        "amd_mfma",
        *(version, warps_per_cta, instr_shape),
        shape=shape,
        transposed=transposed,
        tiles_per_warp=tiles_per_warp,
        element_bits=element_bits,
        cga=cga,
    )


@builtin
def amd_wmma(
    version: int,
    warps_per_cta: Sizes,
    shape: Sizes | None = None,
    transposed: bool = False,
    tiles_per_warp: Sizes | None = None,
    instr_shape: Sizes | None = None,
    cga: Bases | None = None,
) -> Layout:
    return make_layout(
        "amd_wmma",
        *(version, warps_per_cta),
        shape=shape,
        transposed=transposed,
        tiles_per_warp=tiles_per_warp,
        instr_shape=instr_shape,
        cga=cga,
    )


@builtin
def dot_op(
    op_idx: int, parent: object, k_width: int | None = None, shape: Sizes | None = None
) -> Layout:
    return make_layout("dot_op", op_idx, parent, k_width=k_width, shape=shape)


@builtin
def swizzled_shared(
    vec: int,
    per_phase: int,
    max_phase: int,
    order: Sizes,
    shape: Sizes | None = None,
    cga: Bases | None = None,
) -> Layout:
    return make_layout("swizzled_shared", vec, per_phase, max_phase, order, shape=shape, cga=cga)


@builtin
def amd_rotating_shared(
    vec: int,
    per_phase: int,
    max_phase: int,
    order: Sizes,
    shape: Sizes | None = None,
    cga: Bases | None = None,
) -> Layout:
    return make_layout(
        "amd_rotating_shared", vec, per_phase, max_phase, order, shape=shape, cga=cga
    )


@builtin
def nvmma_shared(
    swizzle_bytes: int,
    element_bits: int,
    shape: Sizes | None = None,
    transposed: bool = False,
    fp4_padded: bool = False,
    cga: Bases | None = None,
) -> Layout:
    flags = {"transposed": transposed, "fp4_padded": fp4_padded}
    return make_layout("nvmma_shared", swizzle_bytes, element_bits, shape=shape, **flags, cga=cga)


@builtin
def shared_linear(offset: Bases, shape: Sizes | None = None, block: Bases | None = None) -> Layout:
    return make_layout("shared_linear", offset, shape=shape, block=block)


@builtin
def padded_shared(padding: Bases, order: Sizes, shape: Sizes) -> Layout:
    """`padding` is a list of (interval, elements) pairs."""
    return make_layout("padded_shared", padding, order, shape)


@builtin
def in_thread_transpose(encoding: Layout) -> Layout:
    """A blocked encoding, with each thread's tile walked in the other order."""
    return make_layout("in_thread_transpose", encoding)


@builtin
def upcast_mxfp(encoding: Layout, type: str) -> Layout:
    """The layout of a dot operand after it is widened from "e2m1", "e4m3" or "e5m2"."""
    return make_layout("upcast_mxfp", encoding, type)
