"""The `catalog` command."""

import json

import pytest

MFMA = "v_mfma_f32_16x16x16_f16"


def catalog(cli, *arguments):
    done = cli("catalog", *arguments, "--format", "json")
    assert done.returncode == 0, done.stderr
    return done.json


def test_the_list_has_every_reference_line(cli, reference):
    def key(line, *fields):
        return tuple(line.get(field) for field in fields)

    listed = catalog(cli)["instructions"]
    shape = ("name", "variant", "m", "n", "k", "blocks", "lanes")
    for vendor, fields in ("amd", ("arch", *shape)), ("nvidia", shape):
        ours = {key(entry, *fields) for entry in listed}
        lines = reference(f"instructions/{vendor}.jsonl")
        theirs = {key(line, *fields) for line in lines if "m" in line}
        assert theirs and theirs <= ours


def test_the_list_can_be_narrowed(cli):
    entries = catalog(cli, "--arch", "gfx1201", "--lanes", 64, "--filter", "iu4")["instructions"]
    assert [entry["k"] for entry in entries] == [16, 32, 32, 64]
    mixed = catalog(cli, "--filter", "MFMA_SCALE", "--variant", "fp8.fp4")["instructions"]
    assert [(entry["k"], entry["variant"]) for entry in mixed] == [
        (64, "e4m3.e2m1"),
        (128, "e4m3.e2m1"),
    ]
    table = cli("catalog", "--family", "stmatrix").stdout.splitlines()
    assert len(table) == 10 and table[1].split()[:2] == ["sm_90", "stmatrix.m8n8.x1.b16"]


def test_a_description_says_how_the_entry_is_known(cli):
    text = cli("catalog", MFMA, "--arch", "gfx942").stdout
    assert "llvm.amdgcn.mfma.f32.16x16x16f16" in text
    assert "vendor table" in text and "not run on a device" in text
    assert "gfx908, gfx90a, gfx950" in text
    (entry,) = catalog(cli, MFMA, "--arch", "gfx942")["instructions"]
    assert entry["operands"]["B"]["register"] == [[1, 0], [2, 0]]


def test_exactly_the_entries_that_passed_on_the_h100_are_called_measured(cli, root):
    def title(entry):
        return entry["name"] + (f" ({entry['variant']})" if "variant" in entry else "")

    report = json.loads((root / "docs/reports/h100-conformance.json").read_text())
    passed = {result["name"] for result in report["results"] if result["verdict"] == "passed"}
    entries = catalog(cli)["instructions"]
    measured = {title(entry) for entry in entries if entry["known_by"] == "measured"}
    assert measured == passed & set(map(title, entries))
    assert len(measured) > 900


def test_a_description_points_to_the_other_forms(cli):
    text = cli("catalog", "v_wmma_f32_16x16x16_f16").stdout
    assert "on gfx1100" in text and "on gfx1201" in text and "Other forms: --lanes 64" in text
    assert len(catalog(cli, "v_wmma_f32_16x16x16_f16")["instructions"]) == 4


def test_an_element_and_its_holder_lead_to_each_other(cli):
    place = {"element": [1, 7], "thread": 17, "slot": 3, "register": 1, "bit": 16}
    assert catalog(cli, f"{MFMA}:A", "--element", "1,7")["placements"] == [place]
    reverse = catalog(cli, MFMA, "--operand", "A", "--thread", 17, "--slot", 3)
    assert reverse["placements"] == [place]
    assert len(catalog(cli, f"{MFMA}:D")["placements"]) == 256


def test_copies_selectors_and_atoms(cli):
    def found(field, *arguments):
        return [place[field] for place in catalog(cli, *arguments)["placements"]]

    wmma = "v_wmma_f32_16x16x16_f16:A"
    assert found("thread", wmma, "--arch", "gfx1100", "--element", "(2, 0)") == [2, 18]
    sparse = "mma.sp::ordered_metadata.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32:metadata"
    assert found("thread", sparse, "--element", "1,0", "--selector", 3) == [7]
    smfmac = "v_smfmac_f32_16x16x32_f16:metadata"
    assert found("bit", smfmac, "--element", "0,1", "--selector", 2) == [18]
    assert found("offset", "wgmma.smem.k_major.sw128.b16:memory", "--element", "1,0") == [72]


def test_a_six_bit_element_may_span_two_registers(cli):
    name = "v_mfma_f32_32x32x64_f8f6f4:A"
    text = cli("catalog", name, "--variant", "e2m3.e4m3", "--element", "0,5").stdout
    assert text == "A(0, 5): thread 0, slot 5 (register 0, bit 30 to register 1, bit 3)\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["v_mfma_f32_16x16x16_f61"], f"did you mean '{MFMA}'"),
        (["v_mfma_f32_16x16x32_f16", "--arch", "gfx942"], "is on gfx950"),
        (["--arch", "gfx9"], "unknown architecture"),
        (["--arch", "sm_120", "--filter", "tcgen05"], "no instruction"),
        ([""], "unknown instruction"),
        ([MFMA, "--element", "0,0"], "NAME:OPERAND"),
        ([f"{MFMA}:E"], "it has A, B, C, D"),
        ([f"{MFMA}:A", "--element", "16,0"], "its shape is (16, 16)"),
        ([f"{MFMA}:A", "--element", "1.5,0"], "--element wants integers"),
        ([f"{MFMA}:A", "--thread", 64], "64 threads of 4 slots"),
        ([f"{MFMA}:A", "--selector", 0], "only to the operand 'metadata'"),
        (["wgmma.m64n8k16.f32.f16.f16:B"], "shared memory"),
    ],
)
def test_bad_input(cli, arguments, message):
    done = cli("catalog", *arguments)
    assert done.returncode == 2 and message in done.stderr
