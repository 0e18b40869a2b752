"""`check` and `why` on dumps, as a Triton developer would run them."""

import re
import shutil

import pytest


@pytest.fixture
def examples(root):
    return root / "docs/examples/dumps"


@pytest.fixture
def cache(examples, tmp_path):
    """As Triton fills it: a folder for each compilation, with every stage of the kernel."""
    for key in ("4O2UGILX", "ZQ7A with space"):
        folder = tmp_path / key
        folder.mkdir()
        shutil.copy(examples / "gram.ttgir", folder)
        for stage in ("source", "ttir", "llir", "ptx", "json", "cubin"):
            (folder / f"gram.{stage}").write_bytes(b"\x7fELF {")
    return tmp_path


def test_a_cache_folder_gives_one_line_when_all_is_well(cli, cache):
    done = cli(cache)
    assert (done.returncode, done.stdout) == (0, "62 proved, 2 unchecked\n")


def test_one_cut_dump_in_a_cache_is_an_error_and_the_others_are_checked(cli, cache):
    dump = cache / "4O2UGILX/gram.ttgir"
    dump.write_text("".join(dump.read_text().splitlines(keepends=True)[:20]))
    done = cli("check", cache, "--format", "json")
    error = done.json["results"][0]
    assert done.returncode == 2
    assert (error["file"], error["line"], error["verdict"]) == (str(dump), 20, "error")
    assert done.json["summary"]["proved"] == 31


def test_json_has_each_op_with_its_source_and_cost(cli, examples):
    results = cli("check", examples / "gram.ttgir", "--format", "json").json["results"]
    priced = {result["line"]: result for result in results if "cost" in result}
    assert sorted(priced) == [34, 35, 39, 41]
    assert priced[39]["source"] == "gram.py:11:19"
    assert priced[39]["cost"]["kind"] == "ldmatrix"
    assert priced[39]["cost"]["shared_bytes"] == 64 * 64 * 2
    assert priced[41]["cost"]["kind"] == "shared"


def test_without_its_swizzle_a_tile_conflicts_in_all_eight_rows_of_an_ldmatrix(cli, examples):
    def ways(text):
        results = cli("check", "-", "--format", "json", stdin=text).json["results"]
        return next(r["cost"]["bank_conflicts"] for r in results if r["name"] == "ttg.local_load")

    text = (examples / "gram.ttgir").read_text()
    assert ways(text) == 1
    assert ways(text.replace("maxPhase = 8", "maxPhase = 1")) == 8


def test_a_lasting_fault_is_printed_once_and_is_in_json_for_each_dump(cli, examples):
    log = (examples / "passes.log").read_text()
    log += log[log.rindex("// -----") :].replace("Canonicalizer", "CSE")
    done = cli("check", "-", stdin=log)
    assert done.returncode == 1
    assert done.stdout.count("refuted: amdg.extract_slice") == 1
    results = cli("check", "-", "--format", "json", stdin=log).json["results"]
    blamed = "SplitTiles (split-tiles)"
    assert [result["pass"].get("to_blame") for result in results] == [None, blamed, blamed]


def test_why_searches_folders_and_ranks(cli, cache):
    (cache / "beside.layout").write_text("assert True\n")
    kernels = cli("why", cache, "--format", "json").json["kernels"]
    assert [kernel["kernel"] for kernel in kernels] == ["gram", "gram"]
    dearest, other = kernels[0]["conversions"]
    assert dearest["weight"] >= other["weight"]
    sides = [dearest[side]["fixed_by"][0]["name"] for side in ("from", "to")]
    assert sides == ["tt.dot", "tt.store"]
    top = cli("why", cache, "--top", 1, "--format", "json").json["kernels"][0]
    assert (top["count"], top["conversions"]) == (2, [dearest])


def test_why_draws_a_graph_whose_edges_join_its_nodes(cli, examples):
    text = (examples / "gram.ttgir").read_text().replace("@gram", r'@"a\22]; <b>"')
    graph = cli("why", "-", "--format", "dot", stdin=text).stdout
    assert graph.startswith('digraph "a\\"]; <b>" {\n')
    labels = dict(re.findall(r'^  (n\d+) \[label="(\S+)', graph, re.MULTILINE))
    edges = {(labels[a], labels[b]) for a, b in re.findall(r"(n\d+) -> (n\d+)", graph)}
    assert {("%rows_18", "%0"), ("%0", "%1"), ("%1", "%4"), ("%4", "%5")} <= edges
    assert graph.count("fillcolor=orange") == 2


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["gram.ttgir", "--kernel", "gramm"], "did you mean 'gram'"),
        (["passes.log", "--pass", "Hoist"], "named like 'Hoist'"),
        (["absent.ttgir"], "cannot read it"),
        (["-"], "nothing to explain"),
    ],
)
def test_why_says_what_is_wrong_with_its_input(cli, examples, arguments, said):
    done = cli("why", *arguments, cwd=examples)
    assert done.returncode == 2
    assert said in done.stderr


def test_tensor_memory_is_drawn_by_lanes_and_a_gap_is_no_copy(cli):
    blocks = "#ttng.tensor_memory_encoding<blockM = 64, blockN = 2, colStride = 2>"
    drawn = cli("show", blocks, "--shape", "64x2").stdout
    assert re.search(r"^16 +32:0 +32:2$", drawn, re.MULTILINE)
    assert "copies" not in drawn
    scales = cli("show", "#ttng.tensor_memory_scales_encoding<>", "--shape", "32x4").stdout
    assert "4 copies" in scales
