"""tilec verify fails code that is wrong only on unusual values, as wrong_code_test.py does for the
rest. Each kernel must also pass, with no warning, as it stands."""

from pathlib import Path

from cli.wrong_code_test import WrongCodeTest, tiled
from harness import ROOT, main, tilec

# In these statements, S is a tile of a product, and Y the same tile of y.
PRODUCT = """kernel k<WRONG = false>(a: {element}[M, 32], b: {element}[N, 32], out y: f32[M, N])
grid (i < cdiv(M, 16), j < cdiv(N, 64)) {{
  let S = dot(a[i*16 +: 16, 0 +: 32], transpose(b[j*64 +: 64, 0 +: 32]))
  let sign = where(WRONG, -1.0, 1.0)
  {statements}
}}
"""


def product(statements, element="f16"):
    statements = statements.replace("Y", "y[i*16 +: 16, j*64 +: 64]")
    return PRODUCT.format(element=element, statements=statements)


def softmax(scores, wrong_peak="0.0"):
    peak = f"where(WRONG, {wrong_peak}, amax(s, 1))"
    return f"let s = {scores}; let e = exp(s - {peak}); Y = e / sum(e, 1)"


def changed(path, right, wrong):
    """The kernel with its own copy of the standard softmax, in which `right` can be wrong."""
    softmax = (ROOT / "frontend/std/softmax.tile").read_text()
    source = (ROOT / path).read_text().replace("<T = f16", "<WRONG = false, T = f16")
    source = source.replace(
        'import "std/pages.tile"', (ROOT / "frontend/std/pages.tile").read_text()
    )
    source = source.replace("attend_to_pages(", "attend_to_pages(WRONG, ")
    source = source.replace(
        'import "std/softmax.tile"', softmax[: softmax.index("# The new `top` and")]
    )
    source = source.replace("softmax_weights(top, s", "softmax_weights(WRONG, BM, top, s")
    assert right in source
    return source.replace(right, f"where(WRONG, {wrong}, {right})")


class Extremes(WrongCodeTest):
    def warnings(self, text, flags=""):
        Path("k.tile").write_text(text)
        return tilec(f"verify k.tile --target sm_80 --quick {flags}").stderr

    def test_a_softmax_without_its_maximum(self):
        for text in (
            tiled(softmax("X")),
            tiled(softmax("X * 0.001")),
            tiled(softmax("X", "amin(s, 1)")),
            tiled(softmax("where(column < N, X, -inf)", "max(amax(s, 1), 0.0)")),
            tiled(softmax("f32(X) * a * 0.02"), "a: f32", x="i8"),
            tiled(f"if n > 100 {{ {softmax('X')} }} else {{ Y = X }}", "n: i32"),
            product(softmax("S * 0.05")),
            product(softmax("S * 0.05"), "e4m3"),
        ):
            # The wrong code is launched as the right one is, so both need the same warps.
            self.assertCaught(text, "--warps=4", fault="should be|far off")

    def test_a_softmax_whose_zeros_would_spoil_the_result(self):
        self.assertCaught(tiled(softmax("X").replace("e / sum(e, 1)", "X * log(e / sum(e, 1))")))

    def test_beside_a_counter_that_steers_nothing(self):
        counter = "if j == 0 { calls[i] = calls[i] + 1 }"
        clamp = "let v = f32(X) * 0.001; Y = where(WRONG, v, min(v, 6.0))"
        for statements in (softmax("f32(X) * 0.001"), clamp):
            for element in ("f32", "i32"):
                self.assertCaught(
                    tiled(f"{statements}; {counter}", "inout calls: i32[M]", x=element)
                )

    def test_a_threshold_that_only_a_loaded_integer_crosses(self):
        clamp = "let v = tanh(X) * f32(gains[i]); Y = where(WRONG, v, min(v, 5000.0))"
        self.assertCaught(tiled(clamp, "gains: i32[M]"))

    def test_a_threshold_that_only_the_largest_terms_cross(self):
        self.assertCaught(product("Y = where(WRONG, f32(S), min(f32(S), 300000.0))", "i8"))

    def test_attention_without_its_maximum(self):
        """In f32 nothing rounds the probabilities, so only an overflow shows it."""
        for name, sizes in [("attention", "-DBM=16 -DBN=16"), ("decode", "-DPAGE=16 -DKEYS=16")]:
            path = f"frontend/kernels/{name}.tile"
            source = changed(path, "max(top, amax(s, 1))", "zeros(f32[BM, 1])")
            self.assertCaught(source, f"-DT=f32 -DD=16 {sizes} scale=0.02")

    def test_attention_in_8_bits_with_a_capped_maximum(self):
        """Its sums are too rough to judge where an f32 would overflow."""
        path = "frontend/kernels/attention.tile"
        source = changed(path, "max(top, amax(s, 1))", "min(max(top, amax(s, 1)), 100.0)")
        for element in ("e4m3", "e5m2"):
            options = f"-DT={element} -DD=64 -DBM=16 -DBN=32"
            self.assertCaught(source, options, fault="should be|far off|error .* >")

    def test_other_guards_against_overflow(self):
        for statements in (
            "let m = where(WRONG, 0.0, amax(X, 1)); Y = m + log(sum(exp(X - m), 1))",
            "let m = where(WRONG, 0.0, max(p[i], p[j])); Y = X * exp(p[i] - m) / exp(p[j] - m)",
            "Y = where(WRONG, log(1.0 + exp(X)), max(X, 0.0) + log(1.0 + exp(-abs(X))))",
            "let e = exp(X); Y = where(WRONG, (e - 1.0) / (e + 1.0), 1.0 - 2.0 / (e + 1.0))",
        ):
            self.assertCaught(tiled(statements, "p: f32[M]"))

    def test_guards_against_zero(self):
        for statements in (
            "Y = X * rsqrt(sum(X * X, 1) + where(WRONG, 2e-12, 1e-12))",
            "Y = X / max(sqrt(sum(X * X, 1)), where(WRONG, 0.0, 1e-12))",
            "Y = log(max(exp(X), where(WRONG, 0.0, 1e-20)))",
            "let n = ends[i + 1] - ends[i]; Y = X * 0.0 / f32(where(WRONG, n, max(n, 1))) + X",
        ):
            self.assertCaught(tiled(statements, "ends: i32[M + 1]"))

    def test_casts_that_saturate(self):
        self.assertCaught(tiled("Y = where(WRONG, i8(i32(X)), i8(X))", y="i8"))
        self.assertCaught(tiled("Y = e4m3(where(WRONG, min(X, 240.0), X))", y="e4m3"))

    def test_choices_that_data_decides(self):
        for condition in ("S > 1e5", "S * 0.01 < -50.0", "amax(abs(S), 1) == 0.0", "S != S"):
            self.assertCaught(product(f"Y = where({condition}, sign, S)"))
        carried = "var t = X; for r in 0 .. 3 { t = where(t * t > 1e9, t * sign, t + X) }; Y = t"
        self.assertCaught(tiled(carried))
        label = "let t = transpose(labels[i*16 +: 16])"
        loss = "Y = where(t == -100, sign, X - f32(t == column))"
        self.assertCaught(tiled(f"{label}; {loss}", "labels: i32[M]"))

    def test_a_side_that_only_elements_outside_took(self):
        """Rows beyond M have an amax of 0, and column 319 is in the last tile of a smaller N."""
        self.assertCaught(tiled("Y = where(amax(abs(X), 1) * 1e6 < 1e-9, sign, X)"))
        self.assertCaught(tiled("Y = where(column >= 319, X * sign, X)"))

    def test_a_read_past_a_limit_that_is_multiplied_by_zero(self):
        tile = "x[i*16 +: 16, j*64 +: 64 limit where(WRONG, n + 1, n)]"
        self.assertCaught(f"""kernel k<WRONG = false>(x: f32[M, N], n: i32, out y: f32[M, N])
          grid (i < cdiv(M, 16), j < cdiv(N, 64)) {{
            y[i*16 +: 16, j*64 +: 64] = {tile} * f32(j*64 + iota(64) < n) }}""")

    def test_what_no_values_reach_gets_a_warning(self):
        for statements, flags, warning in [
            ("Y = where(X * X == -1.0, 7.0, X)", "", "`where` never took its first value, so"),
            ("Y = X + f32(X * X == -1.0)", "", "comparison was never true, so"),
            ("Y = min(X, 5.0)", "x=-1..1", "`min` never took one of its values with the given x"),
            (softmax("X"), "x=-1..1", "never kept an `exp` from overflowing with the given x"),
            ("Y = f32(f16(exp((X - amax(X, 1)) / 8.0)))", "x=-30..30", "never kept an `exp` from"),
        ]:
            with self.subTest(statements):
                self.assertIn(warning, self.warnings(tiled(statements), flags))

    def test_thresholds_beyond_all_inputs_get_none(self):
        self.assertEqual(self.warnings(tiled("Y = min(tanh(X), 2.0) + max(abs(X), -1.0)")), "")
        self.assertEqual(self.warnings(product(softmax("30.0 * tanh(S / 30.0)"))), "")


if __name__ == "__main__":
    main()
