"""The error bounds of docs/language-rules.md, against NumPy in f64.

TILEC_DEVICE=gpu checks them on a GPU, and prints the worst errors seen.
"""

import itertools
import math
import os
from pathlib import Path

import numpy as np

import harness

DEVICE = os.environ.get("TILEC_DEVICE", "sim")
COUNT = 1 << (20 if DEVICE == "gpu" else 13)
UNIT = 2.0**-24
RANDOM = np.random.default_rng(1)


def signed(low, high):
    return spread(low, high) * RANDOM.choice([-1, 1], COUNT)


def spread(low, high):
    return np.exp2(RANDOM.uniform(low, high, COUNT))


def relative(units):
    return lambda x, y: units * UNIT * abs(y)


# Of any size up to 10^6, and near the multiples of a right angle, where the reduction is hardest.
ANGLES = np.concatenate(
    [signed(-30, 19.9), RANDOM.uniform(-1e6, 1e6, COUNT), np.round(signed(0, 19.27)) * np.pi / 2]
)
# The expression, its inputs, its true value, and the bound on its error.
CASES = [
    ("3.0 / t", signed(-100, 100), lambda x: 3 / x, relative(4)),
    ("sqrt(t)", spread(-120, 120), np.sqrt, relative(4)),
    ("rsqrt(t)", spread(-120, 120), lambda x: x**-0.5, relative(4)),
    ("exp2(t)", signed(-20, 6.9), np.exp2, relative(5)),
    ("exp(t)", signed(-20, 6.4), np.exp, lambda x, y: (5 + 2 * abs(x)) * UNIT * y),
    ("log2(t)", spread(-8, 8), np.log2, lambda x, y: 6 * UNIT * np.maximum(abs(y), 1)),
    ("log(t)", spread(-8, 8), np.log, lambda x, y: 6 * UNIT * np.maximum(abs(y), 1)),
    ("tanh(t)", signed(-8, 5), np.tanh, relative(24)),
    ("erf(t)", signed(-8, 4), np.vectorize(math.erf), relative(4)),
    ("erf(t)", signed(-120, 127), np.vectorize(math.erf), relative(4)),
    ("log1p(t)", signed(-30, -0.001), np.log1p, relative(24)),
    ("log1p(t)", spread(-3, 127), np.log1p, relative(24)),
    ("sin(t)", ANGLES, np.sin, lambda x, y: 5 * UNIT * np.minimum(abs(x), 1)),
    ("cos(t)", ANGLES, np.cos, lambda x, y: 5 * UNIT),
]
# Newer targets compute `tanh` in another way.
TARGETS = ("sm_61", "sm_89")


def run(expression, inputs, target):
    Path("f.tile").write_text(
        "kernel f(x: f32[N], out y: f32[N]) grid (i < cdiv(N, 1024)) {\n"
        f"  let t = x[i*1024 +: 1024]; y[i*1024 +: 1024] = {expression}\n}}\n"
    )
    np.save("x.npy", np.array(inputs, np.float32))
    harness.tilec(f"run f.tile --target {target} --device {DEVICE} x=x.npy y=y.npy")
    return np.load("y.npy")


class Accuracy(harness.FolderTest):
    def test_functions_stay_within_their_bounds(self):
        cases = list(itertools.product(TARGETS, CASES))
        if DEVICE == "sim":  # With no fused multiply-add, an angle is reduced in another way.
            cases += itertools.product(["sm_10"], CASES[-4:])
        for target, (expression, inputs, exact, bound) in cases:
            with self.subTest(expression, target=target):
                x = inputs.astype(np.float32).astype(float)
                worst = (abs(run(expression, x, target) - exact(x)) / bound(x, exact(x))).max()
                print(f"{expression}: the worst error is {worst:.2f} of the bound")
                self.assertLessEqual(worst, 1)

    def test_odd_functions_keep_infinities_and_nan(self):
        for target, expression in itertools.product(TARGETS, ["tanh(t)", "erf(t)"]):
            with self.subTest(expression, target=target):
                results = run(expression, [np.inf, -np.inf, np.nan, 0], target)
                np.testing.assert_array_equal(results, [1, -1, np.nan, 0])

    def test_special_values_of_the_others(self):
        inf, nan = np.inf, np.nan
        for target, (expression, inputs, wanted) in itertools.product(
            TARGETS,
            [
                ("sin(t)", [inf, -inf, nan, 0], [nan, nan, nan, 0]),
                ("cos(t)", [inf, -inf, nan, 0], [nan, nan, nan, 1]),
                ("log1p(t)", [inf, -1, -2, nan, 0], [inf, -inf, nan, nan, 0]),
            ],
        ):
            with self.subTest(expression, target=target):
                np.testing.assert_array_equal(run(expression, inputs, target), wanted)

    def test_a_huge_angle_gives_a_small_number(self):
        results = run(
            "max(abs(sin(t)), abs(cos(t))) + 0 * (sin(t) + cos(t))", signed(19, 127), "sm_61"
        )
        self.assertLessEqual(results.max(), 1 + 5 * UNIT)

    def test_rounding_to_whole_numbers_is_exact(self):
        halves = np.arange(-9, 10) / 2
        x = np.concatenate([halves, signed(-4, 26), [0.5 - 2**-25, -0.25, np.inf, np.nan]])
        x = x.astype(np.float32)
        for name, function in {"floor": np.floor, "ceil": np.ceil, "round": np.rint}.items():
            for form, dtype in [("{}(t)", np.float32), ("f32({}(f64(t)))", np.float64)]:
                with self.subTest(name, form=form):
                    results = run(form.format(name), x, TARGETS[0])
                    np.testing.assert_array_equal(results, function(x.astype(dtype)))
            with self.subTest(name, form="f16, and a constant"):
                results = run(f"f32({name}(f16(t))) + {name}(-2.5) * 64", halves, TARGETS[1])
                np.testing.assert_array_equal(results, function(halves) + function(-2.5) * 64)


if __name__ == "__main__":
    harness.main()
