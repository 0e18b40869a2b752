"""What compilers emit for right code, and its faulty neighbours."""

import math

import pytest

HEAD = """\
.version 8.0
.target sm_90
.address_size 64
.visible .entry k(.param .u64 x, .param .u64 y)
{
  .reg .pred %p, %q;
  .reg .b32 %r<6>;
  .reg .b64 %x, %y;
  .shared .b32 word;
  ld.param.u64 %x, [x];
  ld.param.u64 %y, [y];
"""


@pytest.fixture
def verdict(check, tmp_path):
    def run(body, claim="safe(run)", x='tensor("f32", 2)', y='output("f32", 1)', grid=1, block=32):
        (tmp_path / "k.ptx").write_text(HEAD + body + "\n}\n")
        (result,) = check(
            f'X, Y = {x}, {y}\nrun = launch("k.ptx", (X, Y), {grid}, {block})\nassert {claim}\n'
        )
        return result

    return run


@pytest.mark.parametrize("index, grid, block", [("%tid.x", 1, 2), ("%ctaid.x", 2, 1)])
@pytest.mark.parametrize("comparison", ["lt", "gt"])
def test_two_stores_race_only_if_their_values_can_differ(verdict, index, grid, block, comparison):
    """One thread stores the maximum. The other selects it, or else the minimum."""
    body = f"""
        ld.global.v2.f32 {{%r0, %r1}}, [%x];
        setp.{comparison}.f32 %p, %r0, %r1;
        selp.f32 %r2, %r1, %r0, %p;
        setp.eq.u32 %q, {index}, 0;
        @%q max.f32 %r2, %r0, %r1;
        st.global.f32 [%y], %r2;"""
    expected = "refuted" if comparison == "gt" else "proved" if grid == 1 else "unknown"
    assert verdict(body, grid=grid, block=block)["verdict"] == expected


def test_two_stores_that_round_differently_race(verdict):
    body = """
        ld.global.v2.f32 {%r0, %r1}, [%x];
        setp.eq.u32 %q, %tid.x, 0;
        mul.rn.f32 %r2, %r0, %r0;
        @%q fma.rn.f32 %r2, %r0, %r0, %r1;
        @!%q add.rn.f32 %r2, %r2, %r1;
        st.global.f32 [%y], %r2;"""
    assert verdict(body, grid=1, block=2).get("fault") == "race"


def test_tritons_argmax(check, cases):
    results = check(f"""
        X, Y = tensor("f32", (4, 64)), output("i32", 4)
        run = launch("{cases}/idioms/argmax.ptx", (X, Y, None, None), grid=1, shared=16)
        assert computes(run, Y, X.argmax(1))
        assert computes(run, Y, 63 - X[:, ::-1].argmax(1))
    """)
    assert [result["verdict"] for result in results] == ["proved", "refuted"]


@pytest.mark.parametrize("lane, fault", [(0, None), (1, "race"), (31, "race")])
def test_the_lowest_lane_is_elected_as_cutlass_assumes(verdict, lane, fault):
    result = verdict(f"""
        elect.sync _|%p, -1;
        @%p st.shared.b32 [word], 1;
        setp.eq.u32 %q, %laneid, {lane};
        @%q st.shared.b32 [word], 2;""")
    assert (result["verdict"], result.get("fault")) == ("refuted" if fault else "proved", fault)


def test_tritons_clamp(check, cases):
    results = check(f"""
        X, Y = tensor("f32", 128), output("f32", 128)
        run = launch("{cases}/idioms/clamp.ptx", (X, Y, None, None), grid=1)
        assert computes(run, Y, X.clip(-1.5, 1.5))
        assert computes(run, Y, X.clip(-1.5, 2))
    """)
    assert [result["verdict"] for result in results] == ["proved", "refuted"]


@pytest.mark.parametrize("name, extreme", [("min", min), ("max", max)])
@pytest.mark.parametrize("a, b", [([2, -2], [3, 0.5]), ([2, -2], [-0.5, -3])])
def test_extremes_of_magnitudes_multiply_their_signs(verdict, name, extreme, a, b):
    body = f"""
        ld.global.v2.b32 {{%r0, %r1}}, [%x];
        {name}.xorsign.abs.f16x2 %r2, %r0, %r1;
        st.global.b32 [%y], %r2;"""
    expected = [math.copysign(extreme(abs(x), abs(y)), x * y) for x, y in zip(a, b, strict=True)]
    tensors = f'tensor("f16", 4, values={a + b})', 'output("f16", 2)'
    assert verdict(body, f"computes(run, Y, {expected})", *tensors)["verdict"] == "proved"


@pytest.mark.parametrize("arguments", [1, 400])
@pytest.mark.parametrize("name", ["copy", "demo::copy"])
def test_a_template_is_known_by_its_name_however_long_its_symbol(check, tmp_path, arguments, name):
    symbol = f"_ZN4demo4copyI{'Li4E' * arguments}EEvPfS1_"
    (tmp_path / "k.ptx").write_text(HEAD.replace(" k(", f" {symbol}(") + "}")
    (result,) = check(f'assert safe(launch("k.ptx", (None, None), 1, 32, kernel="{name}"))')
    assert (result["verdict"], result["launch"]) == ("proved", "demo::copy, grid 1, block 32")
