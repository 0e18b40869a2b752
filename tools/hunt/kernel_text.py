"""The source of a generated kernel, and the tensors that it takes."""

PREAMBLE = """\
import triton
import triton.language as tl


@triton.jit
"""


class KernelText:
    preamble = PREAMBLE

    def __init__(self, warps: int, release: tuple[int, int], target: str):
        self.warps, self.release, self.target = warps, release, target
        self.lines: list[str] = []
        self.tensors: list[tuple[str, str, int]] = []
        """The name, Triton's type and the size of each."""

    def tensor(self, prefix: str, type_: str, size: int) -> str:
        name = f"{prefix}{len(self.tensors)}"
        self.tensors.append((name, type_, size))
        return name

    def add(self, *lines: str) -> None:
        self.lines += lines

    def finish(self) -> None:
        pass

    def source(self) -> str:
        parameters = ", ".join([*(name for name, _, _ in self.tensors), "two"])
        body = "".join(f"    {line}\n" for line in self.lines)
        return f"{self.preamble}def kernel({parameters}):\n{body}"
