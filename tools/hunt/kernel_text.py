"""The source of a generated kernel, and the tensors that it takes."""

import contextlib

PREAMBLE = "import triton\nimport triton.language as tl\n"


def factors(rng, product, count):
    """Powers of two with that product."""
    sizes = [1] * count
    for _ in range(product.bit_length() - 1):
        sizes[rng.randrange(count)] *= 2
    return sizes


def bits_of(type_: str) -> int:
    return next(bits for bits in (8, 16, 32, 64, 1) if str(bits) in type_)


class KernelText:
    """The kernel's last parameter is `two`: a number that the compiler does not know."""

    preamble, decorator = PREAMBLE, "@triton.jit"

    def __init__(self, case):
        self.warps, self.release, self.target = case.warps, case.release, case.target
        self.avoided = case.avoided
        self.options = {"num_warps": case.warps, "num_stages": case.stages}
        self.lines: list[str] = []
        self.tensors: list[tuple[str, str, int]] = []
        """The name, Triton's type and the size of each."""
        self.triggers: set[str] = set()
        self._helpers: dict[str, str] = {}
        self._indent = "    "

    @property
    def is_amd(self) -> bool:
        return self.target.startswith("gfx")

    @property
    def lanes(self) -> int:
        return 64 if self.target.startswith("gfx9") else 32

    @property
    def threads(self) -> int:
        return self.warps * self.lanes

    def avoids(self, cause: str) -> bool:
        """Notes that the next lines may meet a known fault. True if they are to go round it."""
        self.triggers.add(cause)
        return cause in self.avoided

    def tensor(self, prefix: str, type_: str, size: int) -> str:
        name = f"{prefix}{len(self.tensors)}"
        self.tensors.append((name, type_, size))
        return name

    def helper(self, name: str, parameters: str, result: str) -> str:
        head = f"{self.decorator}\ndef {name}({parameters}):"
        self._helpers[name] = f"{head}\n    return {result}\n"
        return name

    def add(self, *lines: str) -> None:
        self.lines += [self._indent + line for line in lines]

    @contextlib.contextmanager
    def block(self, head: str):
        self.add(f"{head}:")
        self._indent += "    "
        yield
        self._indent = self._indent[4:]

    def finish(self) -> None:
        pass

    def source(self) -> str:
        parameters = ", ".join([*(name for name, _, _ in self.tensors), "two"])
        kernel = "\n".join([self.decorator, f"def kernel({parameters}):", *self.lines, ""])
        return "\n\n".join([self.preamble, *self._helpers.values(), kernel])
