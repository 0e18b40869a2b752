"""A launch that was captured: plain data, which holds on to no tensor of the program."""

import array
import functools
import hashlib
import itertools
import math
import os
import pathlib
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ._native import Error, Undecided
from ._pointer_uses import PointerUses, pointer_uses

_INTEGER_FORMATS = dict(i8="b", u8="B", i16="h", u16="H", i32="i", u32="I", i64="q", u64="Q")
# A float's bits as an integer, and the bits of 1.
_MASK_FORMATS = dict(f16=("H", 0x3C00), bf16=("H", 0x3F80), f32=("I", 0x3F800000))

SPEC_NAMES = frozenset({"tensor", "pointer", "launch", "dict", "float", "run", "preserves"})
"""What a saved spec uses, so that no tensor may be called so."""


def is_integer(type_: str) -> bool:
    return type_ in _INTEGER_FORMATS


def is_mask(type_: str, contents: bytes) -> bool:
    """Whether it holds floats that are all 0 or 1."""
    format_, one = _MASK_FORMATS.get(type_, ("", 0))
    return bool(format_) and set(_words(contents, format_)) <= {0, one}


def _words(contents: bytes, format_: str) -> Sequence[int]:
    return array.array(format_, contents)


@dataclass(frozen=True)
class Kernel:
    name: str
    files: dict[str, str] = field(compare=False, repr=False)
    """The text of each stage and of the metadata, by suffix."""
    digest: str = field(init=False, repr=False)

    def __post_init__(self) -> None:
        texts = repr(sorted(self.files.items())).encode()
        object.__setattr__(self, "digest", hashlib.sha256(texts).hexdigest())

    @property
    def source(self) -> str:
        """Gluon has no TTIR."""
        return self.files.get("ttir") or self.files.get("ttgir", "")

    @functools.cached_property
    def uses(self) -> PointerUses:
        return pointer_uses(self.source)

    @property
    def code_file(self) -> str:
        return f"{self.stem}.{'ptx' if 'ptx' in self.files else 'llir'}"

    @property
    def stem(self) -> str:
        return "".join(c if c.isascii() and c.isalnum() else "_" for c in self.name[:100])

    def write(self, folder: pathlib.Path) -> None:
        for suffix, text in self.files.items():
            (folder / f"{self.stem}.{suffix}").write_text(text, encoding="utf-8")


@dataclass(frozen=True)
class Buffer:
    """One tensor, or the memory that several share."""

    name: str
    type: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    writable: bool
    contents: bytes | None = field(default=None, repr=False)
    """Its memory before the launch, if it holds integers or a mask that the kernel reads."""
    keeps_values: bool = False
    """Whether a proof is about `contents`, and not about any values."""

    @property
    def values(self) -> list[int] | None:
        """In row-major order, if they are kept."""
        if self.contents is None or not self.keeps_values:
            return None
        if is_integer(self.type):
            memory = _words(self.contents, _INTEGER_FORMATS[self.type])
        else:
            memory = [min(bits, 1) for bits in _words(self.contents, _MASK_FORMATS[self.type][0])]
        steps = (
            [index * stride for index in range(size)]
            for size, stride in zip(self.shape, self.strides, strict=True)
        )
        return [memory[sum(offsets)] for offsets in itertools.product(*steps)]

    def declaration(self) -> str:
        words = [f'"{self.type}"', repr(self.shape)]
        if self.strides != tuple(math.prod(self.shape[d + 1 :]) for d in range(len(self.shape))):
            words.append(f"strides={self.strides}")
        if self.writable:
            words.append("writable=True")
        if (values := self.values) is not None:
            words.append(f"values={_enclosed('[', list(map(str, values)), ']')}")
        return f"{self.name} = tensor({', '.join(words)})"


@dataclass(frozen=True)
class Address:
    buffer: str
    offset: int | None = None
    """In the buffer's elements. None if the argument is that very tensor."""


Argument = int | float | None | Address | tuple["Argument", ...]


@dataclass(frozen=True)
class Launch:
    """Two are equal if they have the same code, grid, numbers, layout of memory and values."""

    kernel: Kernel
    grid: tuple[int, ...]
    arguments: tuple[tuple[str, Argument], ...] = ()
    """By name, without those that Triton has compiled in."""
    buffers: tuple[Buffer, ...] = ()
    obstacle: str = ""
    """Why the launch cannot be decided, if that was plain when it was captured."""
    lacks_values: str = ""
    """Why integers that reach an address or a branch were not recorded."""
    follows_skipped: bool = False
    """Whether its values may come from a kernel that was only compiled."""
    file: str = field(default="", compare=False)
    line: int = field(default=0, compare=False)
    is_trial: bool = field(default=False, compare=False)
    """Whether an autotuner made it, to try a configuration."""

    @property
    def name(self) -> str:
        return self.kernel.name

    @functools.cached_property
    def key(self) -> str:
        """The same for equal launches, in any process."""
        facts: list[object] = [self.kernel.digest, self.grid, self.arguments, self.buffers]
        facts += [self.obstacle, self.lacks_values, self.follows_skipped]
        digest = hashlib.sha256(repr(facts).encode())
        for buffer in self.buffers:
            digest.update(buffer.contents or b"")
        return digest.hexdigest()

    def with_grid(self, grid: int | Sequence[int]) -> "Launch":
        return replace(self, grid=tuple(grid) if isinstance(grid, Sequence) else (grid,))

    def with_all_values(self) -> "Launch":
        """The launch in which every tensor that was recorded keeps its values."""
        buffers = (replace(each, keeps_values=each.contents is not None) for each in self.buffers)
        return replace(self, buffers=tuple(buffers))

    def without_spare_values(self) -> "Launch":
        buffers = (b if b.keeps_values else replace(b, contents=None) for b in self.buffers)
        return replace(self, buffers=tuple(buffers))

    def spec(self) -> str:
        """The text of a spec that makes this launch from the kernel's files, and claims it."""
        if self.obstacle:
            raise Undecided(f"no spec can make this launch of {self.name}. {self.obstacle}")
        keys = self.keys()
        words = [f"{k}={_spelled(v)}" for k, (_, v) in zip(keys, self.arguments, strict=True)]
        arguments = _enclosed("dict(", words, ")")
        lines = [buffer.declaration() for buffer in self.buffers]
        lines += [f'run = launch("{self.kernel.code_file}", {arguments}, grid={self.grid})', ""]
        return "\n".join([*lines, "assert preserves(run)", ""])

    def keys(self) -> list[str]:
        """The arguments' names, or their numbers where the IR has no names."""
        has_names = self.kernel.uses.has_names
        return [name if has_names else f"arg{i}" for i, (name, _) in enumerate(self.arguments)]

    def save(self, folder: str | os.PathLike[str]) -> pathlib.Path:
        """Writes the kernel's files and `launch.layout` into the folder, and gives that spec."""
        text, path = self.spec(), pathlib.Path(folder, "launch.layout")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self.kernel.write(path.parent)
            path.write_text(text, encoding="utf-8")
        except OSError as error:
            raise Error(f"cannot save the launch in {folder}: {error.strerror}") from error
        return path

    def __repr__(self) -> str:
        return f"<launch of {self.name}, grid {'x'.join(map(str, self.grid))}>"


def _spelled(value: Argument) -> str:
    if isinstance(value, Address):
        return value.buffer if value.offset is None else f"pointer({value.buffer}, {value.offset})"
    if isinstance(value, tuple):
        return f"({', '.join(map(_spelled, value))}{',' * (len(value) == 1)})"
    return f'float("{value}")' if isinstance(value, float) and math.isinf(value) else repr(value)


def _enclosed(opening: str, words: list[str], closing: str) -> str:
    text = ", ".join(words)
    if len(text) > 50:
        lines = textwrap.wrap(text, 96, break_long_words=False, break_on_hyphens=False)
        text = "".join(f"\n    {line}" for line in lines) + "\n"
    return opening + text + closing
