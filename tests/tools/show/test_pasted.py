"""Layouts as CuTe, TileLang, Gluon and IREE print them, in the command and in specs."""

import pytest

NESTED = """#iree_vector_ext.nested_layout<subgroup_tile = [1, 1], batch_tile = [{}, 1],
outer_tile = [1, 1], thread_tile = [4, 16], element_tile = [4, 1], subgroup_strides = [0, 0],
thread_strides = [16, 1]>"""
REPLICATED = (
    "Fragment([8] -> [1], replicate: 4, thread: 32, forward_thread: _rep * 8 + _i, "
    "forward_index: [0], thread_range: I.Range(0, 32))"
)
FRAGMENT = (
    "Fragment((24, 48) -> (6,), replicate: 1, thread: 192, forward_thread: _i // 8 * 64 + "
    "_j % 16 // 8 * 32 + _i % 8 * 4 + _j % 8 // 2, forward_index: (_j // 16 * 2 + _j % 2,))"
)


def verdicts(results):
    return [result.get("message", result["verdict"]) for result in results]


def test_tilelangs_layouts_have_its_offsets(cli, reference):
    for row in reference("tvm/tilelang_layouts.jsonl"):
        cute = cli("show", row["text"], "--format", "cute").stdout
        assert cli("show", cute, "--format", "json").json["offsets"] == row["offsets"], row["text"]


def test_tilelangs_fragments_are_inverted(check):
    assert (
        verdicts(
            check(f"""
        F = tilelang("{FRAGMENT}")
        def holder(i, j):
            return i // 8 * 64 + j % 16 // 8 * 32 + i % 8 * 4 + j % 8 // 2, j // 16 * 2 + j % 2
        assert all(F.element(*holder(i, j)) == (i, j) for i in range(24) for j in range(48))
        pairs = tilelang("{REPLICATED}")
        assert pairs.bases["lane"] == [[1], [2], [4], [0], [0]]
    """)
        )
        == ["proved"] * 2
    )


def test_irees_accumulator_is_the_instructions(check):
    assert (
        verdicts(
            check(f"""
assert iree({NESTED.format(1)!r}) == instruction("v_mfma_f32_16x16x16_f16", "gfx942").D
assert iree({NESTED.format(3)!r}).element(17, 9) == (32 + 4 + 1, 1)
    """)
        )
        == ["proved"] * 2
    )


def test_gluons_printed_layouts_are_its_attributes(cli):
    printed = (
        "DotOperandLayout(operand_index=0, parent=NVMMADistributedLayout(version=[2, 0], "
        "warps_per_cta=[1, 1], instr_shape=[16, 8], cga_layout=[]), k_width=2)"
    )
    both = cli("show", printed, "mma.m16n8k16.f32.f16.f16.f32:A", "--format", "json").json
    assert both["different_elements"] == 0


def test_a_tiled_mma_is_the_instruction_in_each_warp(cli, check, reference):
    row = reference("cute/partitions.jsonl")[0]
    operand, thread, part = row["parts"][0]
    assert (
        verdicts(
            check(f"""
mma = {row["tiled"]!r}
assert partition(cute("{row["tensor"]}"), mma, "{operand}", {thread}) == cute("{part}")
assert equal(cute(mma, "A").element, instruction("mma.m16n8k16.f32.f16.f16.f32").A.element, (32, 8))
    """)
        )
        == ["proved"] * 2
    )
    words = [row["tiled"] + ":A", "(128,64):(64,1)", "--bits", 16, "--access", "ldmatrix"]
    assert cli("banks", *words).stdout.startswith("ldmatrix: 8-way")


def test_the_algebra_and_slices_work_on_variables(check):
    assert (
        verdicts(
            check("""
        A = cute("(1024,3072):(3072,1)")
        tiles = zipped_divide(A, (128, 192))
        assert all(tiles((i, j), (m, n)) == A(128 * m + i, 192 * n + j)
                   for i, j, m, n in grid(128, 192, 8, 16))
        assert tiles[None, (2, 3)](5) == A(256 + 5, 576)
        assert cute("(2,3):(1,2)") != cute("(2,3):(3,1)")
        assert coalesce(cute("(2,(3,5)):(1,(2,6))")) == cute("30:1")
        assert (size(tiles, [0, 1]), cosize(A)) == (192, 1024 * 3072)
    """)
        )
        == ["proved"] * 5
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Layout((4,) -> (4,), transform: (_i,) -> (_i + 1,))", "gives 4, which is outside"),
        ("Layout((4,) -> (4,), transform: (_i,) -> (n,))", "'n' is no variable"),
        (FRAGMENT.replace("_j // 16 * 2 + ", ""), "is given both (0, 0) and (0, 16)"),
        (NESTED.format(0), "batch_tile needs a positive number"),
        ("BlockedLayout([1], [32], [4], [0])", "give each argument by its name"),
        ("Tiled Copy\n  Tiler MN: (4:1)", "'TV Layout Src' is missing"),
        ("tensor<ptr<f16, smem> o (?,64):(64,1)>", "'?' is known only at run time"),
    ],
)
def test_bad_text_is_an_error_that_says_why(cli, text, message):
    done = cli("show", text)
    assert done.returncode == 2 and message in done.stderr
