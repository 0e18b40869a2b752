"""The algebra, the encodings, the catalog and the planners, through Python."""

import ast
import copy
import inspect
import pickle
from pathlib import Path
from xml.etree import ElementTree

import layout_check as lc
import pytest

TILE = lc.linear(register=[[0, 1]], lane=[[1, 0], [2, 0]], shape=(4, 2))
MMA = lc.nvidia_mma(2, [4, 1], [16, 8])
ROWS = lc.blocked([1, 8], [4, 8], [4, 1], [1, 0], (64, 64))
OPERAND = lc.dot_op(0, MMA, 2, (64, 64))


def test_the_algebra():
    assert TILE(register=1, lane=3) == TILE.element(3, 1) == (3, 1)
    assert TILE.holder(3, 1) == (3, 1)
    assert (TILE.shape, TILE.threads, TILE.slots) == ((4, 2), 4, 2)
    assert TILE.bases == {"register": [[0, 1]], "lane": [[1, 0], [2, 0]]}
    assert (TILE * lc.linear(warp=[[1, 0]])).bases["warp"] == [[4, 0]]
    assert TILE.invert()(dim0=2, dim1=1) == (1, 2)
    assert TILE.compose(TILE.invert())(register=1, lane=2) == (1, 2)
    assert TILE.invert_and_compose(TILE) == TILE.compose(TILE.pseudoinvert())
    lanes = TILE.sublayout(["lane"], ["dim0", "dim1"])
    assert lanes.is_injective() and not lanes.is_surjective()


def test_equality_is_that_of_specs():
    reordered = lc.linear(lane=[[1, 0], [2, 0]], warp=[], register=[[0, 1]], shape=(4, 2))
    dense = lc.swizzled_shared(1, 1, 1, [1, 0], (8, 8))
    layouts = [TILE, reordered, ROWS, dense, lc.padded_shared([(8, 1)], [1, 0], (8, 8))]
    assert len(set(layouts)) == 4
    for a in layouts:
        for b in layouts:
            assert bool(lc.check_text(f"assert {a!r} == {b!r}")) == (a == b)


def test_tritons_bases_for_every_reference_encoding(reference):
    cases = reference("triton/encodings.jsonl")[::7]
    assert len(cases) > 50
    for case in cases:
        assert lc.triton(case["encoding"], case["shape"]).bases == case["bases"], case


SHAPE = (64, 64)
CONSTRUCTED = [
    (ROWS, "blocked<{sizePerThread=[1,8], threadsPerWarp=[4,8], warpsPerCTA=[4,1], order=[1,0]}>"),
    (OPERAND, f"dot_op<{{opIdx=0, parent={MMA.encoding}, kWidth=2}}>"),
    (lc.sliced(1, MMA, [64]), f"slice<{{dim=1, parent={MMA.encoding}}}>"),
    (
        lc.amd_mfma(3, [2, 2], [16, 16, 16], SHAPE, transposed=True, tiles_per_warp=[2, 1]),
        "amd_mfma<{version=3, warpsPerCTA=[2,2], instrShape=[16,16,16], isTransposed=true, "
        "tilesPerWarp=[2,1]}>",
    ),
    (
        lc.amd_wmma(2, [2, 1], SHAPE, transposed=True),
        "amd_wmma<{version=2, isTranspose=true, warpsPerCTA=[2,1]}>",
    ),
    (
        lc.swizzled_shared(8, 2, 4, [1, 0], SHAPE),
        "swizzled_shared<{vec=8, perPhase=2, maxPhase=4, order=[1,0]}>",
    ),
    (
        lc.amd_rotating_shared(4, 1, 8, [0, 1], SHAPE),
        "amd_rotating_shared<{vec=4, perPhase=1, maxPhase=8, order=[0,1]}>",
    ),
    (
        lc.nvmma_shared(64, 16, SHAPE, transposed=True),
        "nvmma_shared<{swizzlingByteWidth=64, transposed=true, elementBitWidth=16}>",
    ),
    (lc.shared_linear([[1], [3]]), "shared_linear<{offset=[[1],[3]], block=[]}, alignment=16>"),
]


@pytest.mark.parametrize(("layout", "attribute"), CONSTRUCTED)
def test_a_constructor_gives_its_attribute(layout, attribute):
    parsed = lc.triton("#ttg." + attribute, layout.shape)
    assert (layout, layout.encoding) == (parsed, parsed.encoding)


BUILTINS = """blocked sliced nvidia_mma amd_mfma amd_wmma dot_op swizzled_shared nvmma_shared
shared_linear padded_shared triton cute fragment instruction in_thread_transpose
upcast_mxfp select_mfma warp_partition bank_conflicts thread_local equal injective
bijective covers inverse matmul load shared amd_rotating_shared
instruction_descriptor described_offset tilelang iree sectors describes partition
size cosize coalesce composition complement right_inverse left_inverse logical_divide
zipped_divide tiled_divide flat_divide logical_product zipped_product blocked_product
raked_product""".split()


def test_each_keyword_is_one_that_specs_have():
    """A function under proof calls the builtin of the same name, with the same keywords."""
    for name in BUILTINS:
        keywords = [
            p.name
            for p in inspect.signature(getattr(lc, name)).parameters.values()
            if p.kind != p.KEYWORD_ONLY
        ]
        positional, named = (
            lc.check_text(f"assert {name}({', '.join(form.format(k) for k in keywords)})")
            .results[0]
            .message
            for form in ("None", "{}=None")
        )
        assert positional == named, name


def test_cute_layouts_are_functions_even_if_not_linear():
    atom = lc.cute("Sw<3,3,3> o _0 o (_8,_64):(_64,_1)")
    assert (atom(1), atom(1, 0), atom.is_linear) == (72, 72, True)
    assert lc.triton(atom.translate("triton"), (8, 64)) == lc.swizzled_shared(
        8, 1, 8, [1, 0], (8, 64)
    )
    padded = lc.cute("(4,6):(7,1)")
    assert (padded(3, 5), padded.is_linear) == (26, False)
    assert lc.equal(padded, lambda i, j: 7 * i + j, (4, 6))


def test_fragment_proves_linearity_or_gives_a_witness():
    assert lc.fragment(lambda thread, slot: (thread, slot), 4, 2, 4) == TILE
    carrying = lc.fragment(lambda thread, slot: thread + slot, 4, 2, 4)
    assert (carrying.is_linear, carrying.element(1, 1)) == (False, (2,))
    assert pickle.loads(pickle.dumps(carrying)) == carrying
    with pytest.raises(lc.Error, match=r"is not linear: slot 1 of thread 1 holds \(2,\)"):
        carrying.invert()


def test_cutes_algebra_takes_text_and_objects_and_gives_layouts():
    class Printed:
        def __str__(self):
            return "(8,6):(1,8)"

    tiles = lc.zipped_divide(Printed(), (4, "2:1"))
    assert repr(tiles) == "cute('((_4,_2),(_2,_3)):((_1,_8),(_4,_16))')"
    assert (lc.size(tiles, [1]), lc.cosize(tiles), tiles((1, 1), (1, 2))) == (6, 48, 45)
    tile = tiles[None, (1, 2)]
    assert [tile(i) for i in range(8)] == [36, 37, 38, 39, 44, 45, 46, 47]
    assert pickle.loads(pickle.dumps(tile)) == tile
    assert lc.cute("tensor<(2,0) o (4):(1@1)>")(3) == (2, 3)
    with pytest.raises(lc.Error, match="the last one reaches index 9"):
        lc.logical_divide("8:1", 5)


def test_memory_takes_any_fragment():
    float3 = lc.fragment(lambda t, s: 3 * t + s, 96, 3, 32)
    assert lc.banks(float3, lambda i: i, 32, "sm_90").wavefronts == 3
    report = lc.sectors(float3, lambda i: i, 32)
    assert (report.coalesced, report.sectors, report.least_sectors) == (False, 36, 12)
    columns = lc.fragment(lambda t, s: (t, s), 32, 3, 32)
    found = lc.find_swizzle((columns, "load"), bits=32, arch="sm_90", shape=(32, 12))
    assert lc.bank_conflicts(columns, pickle.loads(pickle.dumps(found)), 32, "sm_90") == 1


def test_transforms():
    source = lc.blocked([2, 4], [8, 8], [1, 1], [1, 0], (16, 32))
    transposed = lc.in_thread_transpose(source)
    assert transposed.bases["register"] == [[1, 0], [0, 1], [0, 2]]
    assert lc.thread_local(source, transposed)
    assert lc.thread_local(ROWS, OPERAND).refuted
    widened = lc.upcast_mxfp(lc.dot_op(0, MMA, 4, (64, 32)), "e2m1")
    assert widened == lc.dot_op(0, MMA, 8, (64, 64))


def test_the_catalog():
    mfma = lc.instruction("llvm.amdgcn.mfma.f32.16x16x16f16", "gfx942")
    assert (mfma.name, mfma.m, mfma.k, mfma.threads) == ("v_mfma_f32_16x16x16_f16", 16, 16, 64)
    assert mfma.A.element(17, 2) == (1, 6)
    assert mfma in lc.catalog("gfx942")
    wide = lc.instruction("wgmma.m64n24k16.f32.f16.f16").D
    assert (wide.is_linear, wide.holder(25, 19)) == (False, (37, 11))
    entries = lc.catalog()
    products = [entry for entry in entries if entry.family == "tcgen05.mma"]
    for entry in [entry for entry in entries if entry.family != "tcgen05.mma"] + products[::20]:
        assert eval(repr(entry), vars(lc)) == entry


def test_scale_selectors_and_descriptors():
    name = "mma.m16n8k64.kind::mxf4.block_scale.f32.e2m1.e2m1.f32.ue8m0"
    mma = lc.instruction(name, scale_a=(2, 1))
    assert eval(repr(mma), vars(lc)) == mma != lc.instruction(name)
    assert mma.scale_A.holder(8, 1) == (3, 3)
    assert (mma.scale_A.holds(3, 3), mma.scale_A.holds(1, 3)) == (True, False)

    read = lc.instruction_descriptor("tcgen05.mma.cta_group::1.kind::f16", 0x8210010)
    assert (read.instruction.m, read.instruction.n, read.transpose_b) == (128, 128, True)
    assert lc.described_offset(0x4000404000000000, 1, 0, 16) == 64 + 8
    with pytest.raises(lc.Error, match="bit 6 is set"):
        lc.instruction_descriptor("tcgen05.mma.cta_group::1.kind::f16", 0x8210050)
    with pytest.raises(lc.Error, match="64 bits"):
        lc.described_offset(-1, 0, 0, 16)


def test_choices():
    choice = lc.select_mfma("gfx942", (32, 32), 64, "f16")
    assert (choice.instruction.name, choice.k, choice.k_base) == ("v_mfma_f32_32x32x8_f16", 8, 4)
    assert lc.warp_partition(128, 160, 4, atom=(32, 32)) == (4, 1)


def test_bank_conflicts_of_a_column():
    column = lc.linear(lane=[[1 << bit, 0] for bit in range(5)], shape=(32, 32))
    for stride, ways in [(32, 32), (33, 1), (34, 2)]:
        as_function = lambda i, j, stride=stride: stride * i + j  # noqa: E731
        for memory in (as_function, lc.cute(f"(32,32):({stride},1)")):
            assert lc.bank_conflicts(column, memory, 32, "sm_90") == ways
    assert (
        lc.bank_conflicts(column, lc.padded_shared([(32, 1)], [1, 0], (32, 32)), 32, "sm_90") == 1
    )
    report = lc.banks(column, lc.swizzled_shared(1, 1, 1, [1, 0], (32, 32)), 32, "sm_90")
    assert (report.wavefronts, report.least_wavefronts) == (32, 1)
    assert "32-way conflict" in str(report)


def test_banks_are_counted_over_all_that_memory_states():
    atom = lc.instruction("mma.m16n8k16.f32.f16.f16.f32").A
    wide = lc.cute("Sw<2,3,4> o 0 o (64,160):(160,1)")
    report = lc.banks(atom, wide, 16, "sm_80", "ldmatrix")
    assert (report.bank_conflicts, report.blocks, report.collision["block"]) == (2, 40, [0, 32])
    as_function = lambda i, j: wide(i, j)  # noqa: E731
    assert lc.bank_conflicts(atom, as_function, 16, "sm_80", "ldmatrix", shape=(64, 160)) == 2
    with pytest.raises(lc.Error, match="overwrite each other"):
        lc.bank_conflicts(atom, lambda i, j: 8 * i + j, 16, "sm_90", "stmatrix")
    with pytest.raises(lc.Error, match="32 bits, not of 16"):
        lc.bank_conflicts(atom, lc.cute("smem_ptr[32b](unset) o (16,16):(16,1)"), 16, "sm_90")


def test_the_swizzle_for_ldmatrix_is_the_known_one():
    best = lc.find_swizzle((ROWS, "store"), (OPERAND, "ldmatrix"), bits=16, arch="sm_90")
    assert best == lc.swizzled_shared(8, 1, 8, [1, 0], SHAPE)


def test_a_conversion_is_the_commands(cli):
    plan = lc.convert(ROWS, OPERAND, 16, "sm_90")
    words = ("convert", ROWS.encoding, OPERAND.encoding, "--shape=64x64", "--bits=16")
    printed = cli(*words, "--format", "json").json
    assert (plan.kind, plan.shared_bytes) == ("shared", printed["shared_bytes"])
    assert plan.details["steps"] == printed["steps"]
    assert plan.emit("move") == cli(*words, "--emit=cuda", "--name=move").stdout
    assert lc.convert(ROWS, ROWS, 16, "sm_90").kind == "none"


@pytest.mark.parametrize(
    "layout", [TILE, TILE.invert(), MMA, OPERAND, lc.cute("(4,6):(7,1)"), lc.instruction("dp4a").A]
)
def test_layouts_survive_pickle_and_repr(layout):
    assert pickle.loads(pickle.dumps(layout)) == copy.deepcopy(layout) == layout
    assert eval(repr(layout), vars(lc)) == layout


def pickle_of_version_1(spelling):
    """Protocol 2: make a bare Layout, and hand it this string as its state."""
    text = spelling.encode()
    state = b"X" + len(text).to_bytes(4, "little") + text
    return b"\x80\x02clayout_check._native\nLayout\n)\x81" + state + b"b."


def test_pickles_of_version_1_keep_their_meaning():
    fields = "versionMajor = 3, versionMinor = 0, warpsPerCTA = [4, 1], instrShape = [16, 32, 16]"
    attribute = f"#ttg.dot_op<{{opIdx = 0, parent = #ttg.nvidia_mma<{{{fields}}}>}}>"
    # Version 1 took an operand with no kWidth for one of 16 bits, which is now an error.
    with pytest.raises(lc.Error, match="width"):
        lc.triton(attribute, (64, 32))
    old = pickle.loads(pickle_of_version_1(f"triton({attribute!r}, (64, 32))"))
    assert old == lc.triton(attribute, (64, 32), 16, "3.6") == pickle.loads(pickle.dumps(old))
    for layout in (TILE, MMA, OPERAND, lc.cute("(4,6):(7,1)")):
        same = pickle.loads(pickle_of_version_1(repr(layout)))
        assert (same, repr(same)) == (layout, repr(layout))


def test_pictures(tmp_path):
    assert "T3:1" in ElementTree.tostring(ElementTree.fromstring(TILE._repr_svg_()), "unicode")
    assert MMA._repr_svg_() is None
    picture = lc.show(before=ROWS, after=OPERAND, views="tensor")
    assert str(picture).startswith("The two differ in")
    assert ElementTree.fromstring(picture._repr_html_()).get("sandbox") == "allow-scripts"
    picture.save(tmp_path / "a.html")
    assert (tmp_path / "a.html").read_text(encoding="utf-8") == picture.html()


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: lc.blocked([3], [32], [1], [0], [96]), "power of two"),
        (lambda: lc.linear(lane=[[1.5]]), "not of 1.5"),
        (lambda: lc.triton("#ttg.blocked<{"), "expected"),
        (lambda: lc.triton(3), "int is not one of Gluon's layouts"),
        (lambda: lc.instruction("v_mfma_f32_16x16x16_f61"), "did you mean"),
        (lambda: MMA.bases, "until it is given a shape"),
        (lambda: TILE(lame=1), "lame"),
        (lambda: TILE(lane=2**70), "an integer of 64 bits"),
        (lambda: TILE.element(4, 0), "thread"),
        (lambda: lc.bank_conflicts(ROWS, lambda i, j: (i, j), 16, "sm_90"), "an integer"),
        (lambda: lc.convert(ROWS, TILE, 16, "sm_90"), "shape"),
        (lambda: lc.show(TILE).save("a.png"), r"\.svg, \.html or \.txt"),
    ],
)
def test_bad_input_is_an_error_that_says_why(action, message):
    with pytest.raises(lc.Error, match=message) as raised:
        action()
    assert "<layout_check>" not in str(raised.value)


def test_an_unknown_encoding_has_its_own_exception():
    with pytest.raises(lc.UnknownEncoding):
        lc.triton("#ttg.from_the_future<{a = 1}>", [4])


def test_the_stubs_name_what_the_module_has():
    def public(names):
        return {name for name in names if not name.startswith("_")}

    stubs = ast.parse(Path(lc.__file__).with_name("_native.pyi").read_text()).body
    named = [node for node in stubs if isinstance(node, ast.ClassDef | ast.FunctionDef)]
    assert {node.name for node in named} | {"SPEC_NAME"} == public(vars(lc._native))
    for node in named:
        if isinstance(node, ast.ClassDef):
            members = [member.name for member in node.body if isinstance(member, ast.FunctionDef)]
            members += [each.target.id for each in node.body if isinstance(each, ast.AnnAssign)]
            assert public(members) == public(vars(getattr(lc._native, node.name)))
