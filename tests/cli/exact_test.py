"""Results that the language defines to the bit, where C, LLVM or a schedule might give others."""

from itertools import repeat
from pathlib import Path

import numpy as np
from numpy.testing import assert_array_equal

from harness import BACK_ENDS, FolderTest, main, tilec

INTEGERS = {"i8": np.int8, "u8": np.uint8, "i16": np.int16, "i32": np.int32}
DEVICES = ["--device ref", *(f"--target {target}" for target in BACK_ENDS)]
# A row of `y` for each operator: on tiles, on scalars, and with the constant C on the right.
OPERATORS = """
fn operate(which, a, b) {
  return where(which == 0, a / b, where(which == 1, a % b, where(which == 2, cdiv(a, b),
         where(which == 3, a << b, a >> b))))
}
kernel k<T = i32, C = 0>(a: T[N], b: T[N], out y: T[3, 5, N]) grid (which < 5, i < N) {
  y[0, which, i +: 1] = operate(which, a[i +: 1], b[i +: 1])
  y[1, which, i] = operate(which, a[i], b[i])
  y[2, which, i] = operate(which, a[i], T(C))
}
"""
# Each start, and its value for p = 7 and n = 0.
STARTS = {
    "p / 0": 0,
    "p % 0": 0,
    "p / (n - n)": 0,
    "cdiv(-p, n)": 0,
    "(p*4) % (n*4)": 0,
    "p << 32": 0,
    "p << (n - 1)": 0,
    "(-p*4) >> 32": -1,
    "(-p*4) >> -32": -1,
    "(p*4) >> (n + 33)": 0,
    "((p << 31) / (n - n - 1) >> 31) + 3": 2,
    "(p << 31) % (n - 1)": 0,
    "i32(u8(p) / u8(n))": 0,
    "i32(u8(p) >> u8(n + 8))": 0,
    "i32(i8(-p) >> i8(8))": -1,
    "i32(i16(p) << i16(16))": 0,
}
TOTALS = """
kernel k(x: f32[8, N], f: f32[U], out y: f32[8, 1]) grid (i < 1) {
  var t = zeros(f32[8, 1])
  for j in 0 .. cdiv(N, 128) { t = t * FACTOR + sum(x[0 +: 8, j*128 +: 128], 1) }
  y[0 +: 8, 0 +: 1] = t
}
"""


def operate(a, b, bits):
    """The five results in Python's integers, before they wrap."""
    quotient = int(a / b) if b else 0
    count = b if 0 <= b < bits else bits
    return [quotient, a - quotient * b if b else 0, -(-a // b) if b else 0, a << count, a >> count]


class Exact(FolderTest):
    def results(self, text, words, **arrays):
        """The output `y` on each device."""
        Path("k.tile").write_text(text)
        for name, array in arrays.items():
            np.save(name, array)
            words += f" {name}={name}.npy"
        for device in DEVICES:
            Path("y.npy").unlink(missing_ok=True)
            tilec(f"run k.tile {device} {words} y=y.npy")
            yield np.load("y.npy")

    def test_every_e4m3_as_bf16(self):
        sizes = [
            (code % 8 + 8 * (code >= 8)) * 2.0 ** (max(code // 8, 1) - 10) for code in range(127)
        ]
        x = np.array([*sizes, np.nan], np.float32)
        x = np.tile(np.concatenate([x, -x]), 16)
        text = """kernel k(x: e4m3[4096], out y: f32[4096]) grid (i < 1) {
          y[0 +: 4096] = f32(-bf16(x[0 +: 4096])) }"""
        for y in self.results(text, "", x=x):
            assert_array_equal(y, -x)
            assert_array_equal(np.signbit(y[x == 0]), ~np.signbit(x[x == 0]))

    def test_every_divisor_and_shift_count(self):
        for name, dtype in INTEGERS.items():
            info = np.iinfo(dtype)
            edges = [info.min, -7, -1, 0, 1, 7, info.bits - 1, info.bits, 33, 64, info.max]
            edges = [x for x in edges if x >= info.min]
            a, b = (np.array(x, dtype).ravel() for x in np.meshgrid(edges, edges))
            for constant in (0, info.bits, -1 if info.min else info.max):
                rights = [b, b, np.full_like(b, constant)]
                wanted = [
                    np.transpose(list(map(operate, a.tolist(), right.tolist(), repeat(info.bits))))
                    for right in rights
                ]
                with self.subTest(name, constant=constant):
                    for y in self.results(OPERATORS, f"-D T={name} -D C={constant}", a=a, b=b):
                        assert_array_equal(y, np.array(wanted).astype(dtype))

    def test_slices_that_start_at_such_values(self):
        lines = [f"y[{i}, ({s}) +: 256] = x[({s}) +: 256]" for i, s in enumerate(STARTS)]
        heading = f"kernel k(x: f32[N], p: i32, n: i32, out y: f32[{len(STARTS)}, N]) grid (i < 1)"
        x, position = np.arange(1, 513, dtype=np.float32), np.arange(512)
        wanted = [x * (position >= s) * (position < s + 256) for s in STARTS.values()]
        for y in self.results("\n".join([heading + " {", *lines, "}"]), "p=7 n=0", x=x):
            assert_array_equal(y, wanted)

    def test_an_infinite_factor_meets_the_whole_sum(self):
        x = np.zeros((8, 256), np.float32)
        x[:, 0] = 1
        for factor in ("f[j]", "exp(f[j])", "exp(f[j] - max(f[0], 0.0))"):
            with self.subTest(factor):
                f = np.float32([1, np.inf])
                for y in self.results(TOTALS.replace("FACTOR", factor), "", x=x, f=f):
                    assert_array_equal(y, np.inf)

    def test_a_large_factor_meets_a_sum_that_has_cancelled(self):
        x = np.zeros((8, 1280), np.float32)
        x[:, [0, 64, 1279]] = [1, -1, 1]
        for factor in ("f[j]", "100.0"):
            with self.subTest(factor):
                f = np.full(10, 100, np.float32)
                for y in self.results(TOTALS.replace("FACTOR", factor), "", x=x, f=f):
                    assert_array_equal(y, 1)

    def test_a_fraction_meets_a_sum_that_has_cancelled(self):
        x = np.zeros((8, 256), np.float32)
        x[:, [0, 64, 255]] = [2.0**100, -(2.0**100), 1]
        text = TOTALS.replace("FACTOR", "exp(f[j] - max(f[j], 1.0))")
        for y in self.results(text, "", x=x, f=np.float32([0, 0])):
            assert_array_equal(y, 1)

    def test_an_extent_that_a_gpu_only_approximates_is_warned_of(self):
        text = "kernel k(x: f32[N], out y: f32[i32(FUNCTION(f32(N)))]) grid (i < N) { y[i] = x[i] }"
        for function, count in (("exp", 1), ("sqrt", 0)):
            done = tilec("compile - --target sm_80", input=text.replace("FUNCTION", function))
            self.assertEqual(done.stderr.count("1:36: warning: a GPU only approximates"), count)


if __name__ == "__main__":
    main()
