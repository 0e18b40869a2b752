"""Arguments by name, for what each generation of Triton leaves in its cache."""

import shutil

import pytest

SCALE = "dict(shift=0, y_ptr=Y, x_ptr=X, n=208, alpha=3, enabled=True, stride=1)"


@pytest.fixture
def cache(cases, tmp_path):
    shutil.copytree(cases / "triton", tmp_path, dirs_exist_ok=True)
    return tmp_path


@pytest.fixture
def scale(check, cache):
    def run(arguments=SCALE, release="3.9", more="", type="f16"):
        (result,) = check(f"""
            X, Y = tensor("{type}", 208), output("f32", 208)
            assert computes(launch("v{release}_scale.ptx", {arguments}, grid=2{more}), Y, 3 * X)
        """)
        return result

    return run


@pytest.mark.parametrize("release", ["3.0", "3.4", "3.5", "3.9"])
def test_names_types_and_divisibility(scale, release):
    result = scale(release=release)
    assert (result["verdict"], result["launch"]) == ("proved", "scale, grid 2, block 128")
    for wrong in ("n=200", "n=X"):
        assert scale(SCALE.replace("n=208", wrong), release)["verdict"] == "error"
    assert scale(SCALE.replace("stride=1", "stride=2"), release)["verdict"] == "error"
    assert scale(release=release, type="bf16")["verdict"] == "error"


def test_numbers_stand_for_the_names_that_old_releases_lack(scale, cache):
    (cache / "kernels.py").unlink()
    numbered = "dict(arg0=X, arg1=Y, arg2=208, arg3=3, arg4=True, arg5=0)"
    assert scale(numbered, "3.0")["verdict"] == "proved"
    assert scale(numbered, "3.9")["verdict"] == "error"


@pytest.mark.parametrize(
    "old, new, said",
    [
        ("n=208", "n=200", "compiled for a multiple of 16, and is 200"),
        ("alpha", "alpah", "did you mean 'alpha'"),
        ("alpha=3, ", "", "does not give 'alpha'"),
        ("stride=1", "BLOCK=128", "compiled in"),
    ],
)
def test_a_wrong_call_is_told_what_is_needed(scale, old, new, said):
    assert said in scale(SCALE.replace(old, new))["message"]


@pytest.mark.parametrize("release", ["3.4", "3.5", "3.9"])
@pytest.mark.parametrize("arch", [80, 90])
def test_descriptors_and_tuples_expand(check, cache, release, arch):
    results = check(f"""
        A, B, P = tensor("f16", (8, 256)), output("f16", (8, 128)), output("f32", 1)
        arguments = dict(source=A, pair=(P, 0.5), target=B, column=64)
        run = launch("v{release}_tile{arch}.ptx", arguments, grid=1)
        assert computes(run, B, A[:, 64:192]) and computes(run, P, 0.5)
        assert computes(run, B, A[:, :128])
    """)
    assert [result["verdict"] for result in results] == ["proved", "refuted"]


def test_too_little_shared_memory_is_an_error(check, cache):
    (result,) = check("""
        A, P = tensor("f16", (8, 128), writable=True), output("f32", 1)
        arguments = dict(source=A, pair=(P, 0), target=A, column=0)
        assert safe(launch("v3.9_tile90.ptx", arguments, grid=1, shared=8))
    """)
    assert "bytes of shared memory, as v3.9_tile90.json says" in result["message"]


def test_arguments_in_order_are_run_as_given(scale):
    assert scale("(X, Y, 208, 3, True, 0, None, None)")["verdict"] == "proved"
    assert "pointer global_scratch" in scale("(X, Y, 208, 3, True, 0)")["message"]
    result = scale("(X, Y, 200, 3, True, 0, None, None)")
    assert result["verdict"] == "refuted"
    assert "multiple of 16" in result["remarks"][0]


def test_an_old_release_needs_its_source_for_names(scale, cache):
    (cache / "kernels.py").unlink()
    assert "before Triton 3.5" in scale(release="3.4")["message"]


@pytest.mark.parametrize(
    "binding, verdict",
    [
        ("Fixed = tl.constexpr", "proved"),
        ("from triton.language import load, constexpr as Fixed", "proved"),
        ("Fixed = tl.int32", "error"),
    ],
)
def test_an_old_source_may_give_constexpr_another_name(scale, cache, binding, verdict):
    source = cache / "kernels.py"
    text = source.read_text().replace("BLOCK: tl.constexpr", "BLOCK: Fixed")
    source.write_text(text.replace("import json", binding))
    assert scale(release="3.4")["verdict"] == verdict


def test_metadata_is_optional_but_may_not_be_damaged(scale, cache):
    metadata = cache / "v3.9_scale.json"
    metadata.write_text(metadata.read_text()[:-20])
    result = scale()
    assert (result["verdict"], result["file"]) == ("error", metadata.name)
    metadata.unlink()
    assert scale()["verdict"] == "proved"


def test_the_command_takes_the_sources_arguments(cli, cache):
    arguments = ["X=f16[208]", "Y=f32[208]", "208", "3", "True", "0"]
    options = [word for argument in arguments for word in ("--arg", argument)]
    done = cli("kernel", "v3.9_scale.ptx", "--grid", 2, *options, "--computes", "Y=3*X", cwd=cache)
    assert done.returncode == 0, done.stdout
