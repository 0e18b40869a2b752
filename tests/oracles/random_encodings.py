"""Random encodings of every kind, spelled as one release of Triton spells them."""

import random


class Generator:
    def __init__(self, minor, seed, in_tensor_memory=False):
        self.minor = minor
        self.in_tensor_memory = in_tensor_memory
        self.random = random.Random(seed)
        self.pick = lambda *choices: self.random.choice(choices)

    def case(self):
        """An attribute, a shape and an element's bits. Triton may well refuse them."""
        kinds = [self.blocked, self.accumulator, self.operand, self.slice] * 2 + [self.swizzled]
        kinds += [self.nvmma] + [self.linear] * (self.minor >= 3)
        kinds += [self.shared_linear, self.padded] * (self.minor >= 6)
        kinds += [self.partitioned] * (self.minor >= 8)
        kind = self.pick(*([self.tensor_memory] if self.in_tensor_memory else kinds))
        matrix = kind in (self.accumulator, self.operand)
        rank = self.pick(2, 2, 3) if matrix else self.pick(1, 2, 2, 2, 3, 3, 4, 5)
        smallest = self.pick(0, 4, 5)
        self.shape = [self.power(0, 3) for _ in range(rank - 2)]
        largest = 7 if self.minor <= 2 else 9  # Their code is run, which takes time.
        self.shape += [self.power(smallest, largest) for _ in range(min(rank, 2))]
        self.bits = 16
        return kind(rank), self.shape, self.bits

    def power(self, lowest, highest):
        return 1 << self.random.randint(lowest, highest)

    def order(self, rank):
        return self.random.sample(range(rank), rank)

    def spread(self, count, rank):
        factors = [1] * rank
        for _ in range(count.bit_length() - 1):
            factors[self.random.randrange(rank)] *= 2
        return factors

    def warps(self, rank):
        return self.spread(self.power(0, 4), rank)

    def bases(self, count, rank, copies=0.25):
        """Bases in one dimension each, which cover what they span."""
        steps, bases = [1] * rank, [[0] * rank for _ in range(count)]
        for basis in bases:
            if self.random.random() >= copies:
                dim = self.random.randrange(rank)
                basis[dim], steps[dim] = steps[dim], 2 * steps[dim]
        if self.pick(True, False):
            self.random.shuffle(bases)
        return bases, steps

    def attribute(self, name, after="", **fields):
        dialect = "triton_gpu" if self.minor <= 2 else "ttg"
        words = [
            f"{key} = {str(value).lower() if isinstance(value, bool) else value}"
            for key, value in fields.items()
            if value is not None
        ]
        return f"#{dialect}.{name}<{{{', '.join(words)}}}{after}>"

    def ctas(self, rank, always=False):
        bits = self.pick(0, 0, 0, 1, 2, 3)
        if bits == 0 and not always:
            return {}
        if self.minor >= 6:
            return {"CGALayout": self.bases(bits, rank)[0]} if bits else {"rank": rank}
        ctas = self.spread(1 << bits, rank)
        splits = [max(1, count // self.pick(1, 1, 2, 4)) for count in ctas]
        return {"CTAsPerCGA": ctas, "CTASplitNum": splits, "CTAOrder": self.order(rank)}

    def blocked(self, rank):
        return self.attribute(
            "blocked",
            sizePerThread=self.spread(self.power(0, 5), rank),
            threadsPerWarp=self.spread(self.pick(32, 64), rank),
            warpsPerCTA=self.warps(rank),
            order=self.order(rank),
            **self.ctas(rank),
        )

    def slice(self, rank):
        kinds = [self.blocked] * 3 + [self.slice] + [self.linear] * (self.minor >= 3)
        kinds += [self.accumulator, self.operand] * 2 * (rank <= 2)
        shape = self.shape[:]
        parent = self.pick(*kinds)(rank + 1)
        self.shape = shape
        return self.attribute("slice", dim=self.random.randint(0, rank), parent=parent)

    def linear(self, rank):
        registers, lanes, warps = self.random.randint(0, 5), self.pick(5, 6), self.pick(0, 1, 2, 3)
        bases, spanned = self.bases(registers + lanes + warps + self.pick(0, 0, 1, 2), rank)
        self.shape = self.pick(self.shape, spanned)
        fields = {}
        for name, count in ("register", registers), ("lane", lanes), ("warp", warps):
            fields[name], bases = bases[:count], bases[count:]
        generic = self.minor >= 8 and warps and self.pick(True, False, False)
        if generic:
            first, other = fields["warp"][0], self.pick(*fields["lane"])
            fields["warp"][0] = [a ^ b for a, b in zip(first, other, strict=True)]
        return self.attribute("generic_linear" if generic else "linear", **fields, block=bases)

    def accumulator(self, rank):
        return self.pick(self.mma, self.mfma, self.wmma)(rank)

    def mma(self, rank):
        version = self.pick(2, 3) if rank == 2 else self.pick(2, 2, 2, 3)
        tile = [16, self.power(3, 8), self.pick(8, 16, 32)]
        if version == 2:
            tile = [1] * (rank - 2) + [self.pick(16, 16, 8) if self.minor >= 3 else 16, 8]
        fields = dict(versionMajor=version, versionMinor=0, warpsPerCTA=self.warps(rank))
        return self.attribute("nvidia_mma", **fields, **self.ctas(rank), instrShape=tile)

    def tiles(self, rank, since):
        tiles = [1] * (rank - 2) + [self.power(0, 2), self.power(0, 2)]
        return self.pick(tiles, None) if self.minor >= since else None

    def mfma(self, rank):
        tile = self.pick(*[[32, 32], [16, 16]] * 2, *[[4, 64], [64, 4]] * (self.minor >= 5))
        version = self.random.randint(1, 4 if self.minor >= 3 else 3)
        fields = {"version": version}
        if self.minor <= 4:
            fields = {"versionMajor": version, "versionMinor": 0}
        if self.minor >= 5 and tile == [16, 16] and self.pick(True, False, False):
            fields.update({"elementType": "f64"} if self.minor == 5 else {"elementBitWidth": 64})
        return self.attribute(
            "amd_mfma",
            **fields,
            warpsPerCTA=self.warps(rank),
            instrShape=tile + [self.power(2, 7)] * (self.minor >= 6),
            isTransposed=self.pick(True, False),
            tilesPerWarp=self.tiles(rank, 5),
            **self.ctas(rank),
        )

    def wmma(self, rank):
        version = self.random.randint(1, 3 if self.minor >= 6 else 2)
        fields = {"version": version} if self.minor >= 2 else {}
        if self.minor >= 3:
            fields["isTranspose"] = self.pick(True, False)
        if self.minor >= 7:
            registers = self.pick(0, 0, 1, 2)
            bases, _ = self.bases(registers + self.random.randint(1, 3), rank, copies=0.1)
            held = f"register = {bases[:registers]}, " if registers else ""
            fields["ctaLayout"] = f"{{{held}warp = {bases[registers:]}}}"
            fields["rank"] = 3 if rank == 3 else None
        else:
            fields.update(warpsPerCTA=self.warps(rank), tilesPerWarp=self.tiles(rank, 6))
        if version == 3:
            m = self.pick(16, 16, 32) if self.minor >= 8 else 16
            fields["instrShape"] = [m, 16, self.pick(4, 32, 64, 128)]
        elif version == 2 and self.minor >= 6:
            fields["instrShape"] = [16, 16, self.pick(16, 32)]
        return self.attribute("amd_wmma", **fields, **self.ctas(rank))

    def operand(self, rank):
        parent = self.pick(self.mfma, self.wmma, self.mfma, self.blocked, self.mma, self.mma)(rank)
        wgmma = "nvidia_mma<{versionMajor = 3" in parent
        has_width = "blocked" not in parent and not (wgmma and self.minor <= 2)
        width = self.power(2 if "wmma" in parent else 0, 4) if has_width else None
        if self.minor <= 2 and "nvidia_mma" in parent:
            self.bits = self.pick(8, 16, 32)
            width = width and self.pick(width, 32 // self.bits, 64 // self.bits)
        if self.minor <= 5 and "wmma" in parent:
            width = self.pick(width, 8 if "version = 2" in parent else 16)
        index = 0 if wgmma else self.pick(0, 1)
        return self.attribute("dot_op", opIdx=index, parent=parent, kWidth=width)

    def swizzled(self, rank):
        fields = dict(vec=self.power(0, 4), perPhase=self.power(0, 3), maxPhase=self.power(0, 4))
        fields.update(order=self.order(rank), **self.ctas(rank))
        if self.minor <= 2:
            return self.attribute("shared", **fields, hasLeadingOffset=False)
        rotates = self.minor >= 4 and self.pick(True, False)
        return self.attribute("amd_rotating_shared" if rotates else "swizzled_shared", **fields)

    def nvmma(self, rank):
        width = self.pick(32, 64, 128, *[0] * (self.minor >= 4))
        bits = self.pick(8, 16, 32, 64)
        if self.minor <= 2:
            ctas = self.ctas(2)
            self.shape = [split * self.power(3, 7) for split in ctas.get("CTASplitNum", [1, 1])]
            self.bits = min(bits, 32)
            fields = dict(vec=128 // self.bits, perPhase=128 // width, maxPhase=width // 16)
            fields.update(order=self.order(2))
            return self.attribute("shared", **fields, **ctas, hasLeadingOffset=True)
        return self.attribute(
            "nvmma_shared",
            swizzlingByteWidth=width,
            transposed=self.pick(True, False),
            elementBitWidth=bits,
            fp4Padded=self.pick(True, None) if bits == 8 else None,
            **self.ctas(rank, always=rank != 2),
        )

    def shared_linear(self, rank):
        blocks = self.pick(0, 0, 1, 2)
        bases, self.shape = self.bases(self.random.randint(2, 12) + blocks, rank, copies=0.03)
        offsets = bases[blocks:]
        for _ in range(self.pick(0, 1, 3)):
            i, j = self.random.sample(range(len(offsets)), 2)
            offsets[i] = [a ^ b for a, b in zip(offsets[i], offsets[j], strict=True)]
        fields = dict(offset=offsets, block=bases[:blocks] or None)
        return self.attribute("shared_linear", ", alignment = 16", **fields)

    def padded(self, rank):
        blocks = self.pick(0, 0, 1)
        bases, self.shape = self.bases(self.random.randint(2, 12) + blocks, rank, copies=0)
        if self.pick(True, False):  # Triton prints these as an order and a shape.
            order = self.order(rank)
            bases.sort(key=lambda basis: [basis[dim] for dim in order])
        split = len(bases) - blocks
        intervals = self.random.sample([8, 32, 128, 512], self.pick(1, 2))
        pads = ", ".join(f"{interval}:+{self.power(0, 3)}" for interval in intervals)
        text = self.attribute("padded_shared", offset=bases[:split], block=bases[split:])
        return text.replace("<", f"<[{pads}] ")

    def tensor_memory(self, _):
        cga, splits = self.bases(self.pick(0, 0, 1, 2, 3), 2)
        fields = {"CTASplitM": splits[0], "CTASplitN": splits[1]}
        if self.minor >= 8:
            fields = {"CGALayout": cga or None}
        if self.pick(True, False, False):
            name, self.shape = "tensor_memory_scales_encoding", [self.power(3, 9), self.power(0, 5)]
            fields["blockRepOrder"] = self.pick("kThenMn", None) if self.minor >= 8 else None
        else:
            name, self.shape = "tensor_memory_encoding", [self.power(6, 8), self.power(0, 9)]
            self.shape = [size * split for size, split in zip(self.shape, splits, strict=True)]
            fields.update(blockM=self.pick(64, 128), blockN=self.power(0, 8))
            if self.minor >= 6:
                fields.update(colStride=self.pick(1, 1, 2, 4), twoCTAs=self.pick(True, None))
                fields["fp4Padded"] = self.pick(True, None, None) if self.minor >= 8 else None
            else:
                fields["unpacked"] = self.pick(True, False)
        return f"#ttng.{name}<{self.attribute(name, **fields).partition('{')[2][:-2]}>"

    def partitioned(self, rank):
        partitions, groups, dim = self.power(1, 2), self.power(0, 2), self.random.randrange(rank)
        piece = self.pick(self.swizzled, self.padded)(rank)
        if "padded_shared" in piece:
            self.shape[dim] *= partitions * groups
        fields = dict(numPartitions=partitions, numGroups=groups, partitionDim=dim)
        return self.attribute("partitioned_shared", **fields, partitionLayout=piece)
