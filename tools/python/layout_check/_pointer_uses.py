"""What a kernel does with its tensors, read from the text of Triton's IR.

Every op passes on what its operands carry: the addresses of some tensors, and the data of some.
No proof rests on this. A tensor that is wrongly taken to be read-only makes the prover object to
the store, and one whose values are wrongly left out makes the launch unknown.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

_VALUE = r"%[\w$.-]+(?:#\d+)?"
_OP = re.compile(r'(?:(%[^=]*) = )?"?([\w.^]+)"?(.*)')
_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')

_READS = {
    "tt.load",
    "tt.descriptor_load",
    "tt.descriptor_gather",
    "tt.experimental_descriptor_load",
    "ttg.async_copy_global_to_local",
    "ttng.async_tma_copy_global_to_local",
    "ttng.async_tma_gather",
}
_WRITES = {"tt.store", "tt.descriptor_store", "ttng.async_tma_copy_local_to_global"}
_PASSES_ADDRESSES_ON = re.compile(
    r"(arith|scf|cf)\.|ttg\.(convert_layout|warp_specialize)$|tt\.(addptr|splat|unsplat|broadcast"
    r"|expand_dims|reshape|trans|bitcast|advance|make_tensor_ptr|make_tensor_descriptor)$"
)
# The operands that choose an address or a way.
_DECIDING = {
    **dict.fromkeys(_READS, slice(None)),
    **dict.fromkeys(["tt.store", "tt.atomic_rmw"], slice(0, 3, 2)),
    **dict.fromkeys(["tt.atomic_cas", "tt.assert", "tt.histogram"], slice(1)),
    **dict.fromkeys(["scf.if", "scf.condition", "cf.cond_br"], slice(1)),
    **dict.fromkeys(["tt.descriptor_store", "tt.descriptor_reduce"], slice(-1)),
    **dict.fromkeys(["tt.descriptor_scatter", "ttng.async_tma_copy_local_to_global"], slice(-1)),
    "tt.load": slice(2),
    "tt.gather": slice(1, 2),
    "tt.make_tensor_descriptor": slice(None),
    "scf.for": slice(3),
}


@dataclass(frozen=True)
class PointerUses:
    """A number stands for one of the parameters that are pointers or descriptors."""

    count: int
    read: frozenset[int]
    written: frozenset[int]
    deciding: frozenset[int]
    """Their data reaches an address or a branch."""
    invents_pointers: bool
    """Of integers that are no tensor's address, as from a table of pointers."""
    has_names: bool


@dataclass
class _Op:
    name: str
    operands: list[int] = field(default_factory=list)
    results: list[int] = field(default_factory=list)
    carried: list[int] = field(default_factory=list)
    """A loop's variables."""


class _Flow:
    """Values are numbered, since sibling regions use a name again."""

    def __init__(self) -> None:
        self.ops: list[_Op] = []
        self.edges: defaultdict[int, list[int]] = defaultdict(list)
        self._numbers: dict[str, int] = {}
        self._count = 1  # 0 joins all jumps to all blocks
        self._captures: list[int] = []

    def define(self, names: Iterable[str]) -> list[int]:
        first = self._count
        for name in names:
            self._numbers[name] = self._count
            self._count += 1
        return list(range(first, self._count))

    def read(self, lines: Iterable[str]) -> None:
        regions = [_Op("tt.func")]
        for line in map(str.strip, lines):
            if line.startswith("}"):
                if not line.endswith("{") and regions.pop().name == "tt.func":
                    return
            elif match := _OP.match(line):
                op = self._read_op(match[1] or "", match[2], _STRING.sub("", match[3]), regions[-1])
                if line.endswith("{"):
                    regions.append(op)

    def reached_from(self, starts: Iterable[int], through_loads: bool) -> set[int]:
        loaded = {result for op in self.ops if _loads(op) for result in op.results}
        reached, waiting = set(starts), list(starts)
        while waiting:
            for later in self.edges.get(waiting.pop(), ()):
                if later not in reached and (through_loads or later not in loaded):
                    reached.add(later)
                    waiting.append(later)
        return reached

    def _read_op(self, results: str, name: str, rest: str, parent: _Op) -> _Op:
        if name.startswith(("^", "partition")):
            self._read_block(name, self.define(re.findall(_VALUE, rest)), parent)
            return _Op(name)
        variables = re.findall(f"({_VALUE}) = ", rest) if name.startswith("scf.") else []
        uses = re.findall(_VALUE, re.sub(f"{_VALUE} = ", "", rest))
        op = _Op(name, [self._numbers.get(use, 0) for use in uses])
        op.results = self.define(_result_names(results))
        self.ops.append(op)
        if name in ("scf.for", "scf.while"):
            bounds = 3 if name == "scf.for" else 0
            op.carried = self.define(variables)[bool(bounds) :]
            self._join_pairs(op.operands[bounds:], op.carried)
            if name == "scf.for":
                self._join_pairs(op.carried, op.results)
        elif name == "scf.yield":
            self._join_pairs(op.operands, parent.carried or parent.results)
        elif name == "scf.condition":
            self._join_pairs(op.operands[1:], parent.results)
        elif name == "ttg.warp_specialize":
            self._captures = op.operands
        elif name.startswith("cf."):
            self._join_all(op.operands, [0])
        else:
            self._join_all(op.operands, parent.results if name.endswith(".return") else op.results)
        return op

    def _read_block(self, name: str, arguments: list[int], parent: _Op) -> None:
        if name.startswith("partition"):
            self._join_pairs(self._captures, arguments)
        elif parent.name == "scf.while":
            self._join_pairs(parent.results, arguments)
        else:
            self._join_all(parent.operands or [0], arguments)

    def _join_pairs(self, sources: list[int], targets: list[int]) -> None:
        for source, target in zip(sources, targets, strict=False):
            self.edges[source].append(target)

    def _join_all(self, sources: list[int], targets: list[int]) -> None:
        for source in sources:
            self.edges[source] += targets


def pointer_uses(ir: str) -> PointerUses:
    header, *body = ir[ir.index("tt.func public @") :].splitlines()
    parameters = re.findall(rf"({_VALUE}): (\S+)", _STRING.sub("", header))
    flow = _Flow()
    numbers = flow.define(name for name, _ in parameters)
    tensors = [
        number
        for number, (_, type_) in zip(numbers, parameters, strict=True)
        if re.match(r"!tt\.ptr|!\w+\.tensordesc", type_)
    ]
    flow.read(body)

    choices = {value for op in flow.ops for value in op.operands[_DECIDING.get(op.name, slice(0))]}
    read, written, deciding, addresses = set(), set(), set(), set()
    for index, tensor in enumerate(tensors):
        pointers = flow.reached_from([tensor], through_loads=False)
        addresses |= pointers
        uses = [
            op
            for op in flow.ops
            if not pointers.isdisjoint(op.operands) and not _PASSES_ADDRESSES_ON.match(op.name)
        ]
        if any(op.name not in _WRITES for op in uses):
            read.add(index)
        if any(op.name not in _READS for op in uses):
            written.add(index)
        data = [result for op in uses if _loads(op) for result in op.results]
        if flow.reached_from(data, through_loads=True) & choices:
            deciding.add(index)
    return PointerUses(
        len(tensors),
        frozenset(read),
        frozenset(written),
        frozenset(deciding),
        any(op.name == "tt.int_to_ptr" and addresses.isdisjoint(op.operands) for op in flow.ops),
        has_names=bool(re.search(r' loc\("[^"]*"[()]', header)),
    )


def _loads(op: _Op) -> bool:
    return op.name in _READS or op.name.startswith("tt.atomic_")


def _result_names(text: str) -> list[str]:
    """Of "%a, %b:2": %a, %b#0 and %b#1."""
    return [
        f"{name}#{index}" if count else name
        for name, count in re.findall(rf"({_VALUE})(?::(\d+))?", text)
        for index in range(int(count or 1))
    ]
