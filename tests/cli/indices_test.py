"""`tilec run --device ref --check-indices`."""

import re
from pathlib import Path

import numpy as np

from harness import FolderTest, main, tilec

RUN = "run k.tile x=x.npy at=at.npy y=y.npy"


class Indices(FolderTest):
    def said(self, value, at=(0, 1, 2, 3), flag="--check-indices"):
        """`value` is on line 3. There, `AT` is a column of the four numbers in `at`."""
        Path("k.tile").write_text(
            "kernel k(x: f32[5, 6], at: i64[4], out y: f32[8, 8]) grid (i < 2, j < 1) {\n"
            "let AT = transpose(at[0 +: 4]); let t = x[0 +: 4, 0 +: 8]\n"
            f"y[4*i +: 4, 0 +: 8] = {value} }}"
        )
        np.save("x", np.ones((5, 6), np.float32))
        np.save("at", np.array(at))
        done = tilec(f"{RUN} --device ref {flag}")
        return re.findall(r"^k\.tile:3:\d+: (.*)", done.stderr, re.MULTILINE)

    def test_a_plain_index(self):
        wanted = "this reads `x` at 5 on axis 0, whose extent is 5, at the grid point (1, 0)"
        self.assertEqual(self.said("x[4 + i, 0 +: 8]"), [f"warning: {wanted}"])
        np.testing.assert_array_equal(np.load("y.npy").sum(1), [6] * 4 + [0] * 4)
        self.assertEqual(self.said("x[4 + i, 0 +: 8]", flag=""), [])
        self.assertIn("at -1 on axis 1, whose extent is 6", self.said("x[0, -1]")[0])

    def test_the_rest_are_counted(self):
        said = self.said("x[AT, 0 +: 8]", (7, -1, 2, 9))
        self.assertEqual(re.findall(r"at (-?\d+) on", str(said)), ["7", "-1", "9"])
        self.assertEqual(said[3:], ["note: 3 more reads are out of range here"])

    def test_tiles(self):
        said = self.said("t[AT, 0 +: 8]", (0, 1, 4, 3))
        self.assertIn("`t` at 4 on axis 0, whose extent is 4", said[0])
        self.assertIn("`t` at 8 on axis 1", self.said("t[0, 7 + i]")[0])

    def test_what_is_meant_is_silent(self):
        for value in [
            "x[3 +: 4, -2 +: 8] + t[2 +: 4, 5 +: 8] + cumsum(t, 1)",
            "x[where(AT < 5, AT, -1), 0 +: 8] + t[where(AT < 4, AT, -1), 0 +: 8]",
            "x[where(AT < 5, AT, -1), AT]",
            "pad(x[AT, 0 +: 8], 1.0) + pad(t[AT, 0 +: 8], 1.0) + pad(x[9, 9], 1.0)",
            "where(AT < 5, 2.0 * x[AT, 0 +: 8], 1.0)",
        ]:
            self.assertEqual(self.said(value, (0, 9, 2, 30)), [], value)

    def test_a_mask_that_lets_one_through(self):
        for value in "x[where(AT < 10, AT, -1), 0 +: 8]", "where(AT < 10, x[AT, 0 +: 8], 1.0)":
            said = self.said(value, (0, 9, 2, 30))
            self.assertEqual(re.findall(r"at (-?\d+) on", str(said)), ["9", "9"], value)

    def test_a_mask_hides_only_the_elements_that_took_it(self):
        masked = "where(transpose(iota(4)) < 3, AT, -1)"
        for index in masked, f"transpose(i32(transpose({masked})))", f"where(i < 2, {masked}, -1)":
            self.assertEqual(self.said(f"x[{index}, 0 +: 8]", (0, 1, 2, -1)), [], index)
            self.assertIn("at -1 on", self.said(f"x[{index}, 0 +: 8]", (0, -1, 2, 3))[0], index)

    def test_a_wide_index_is_not_shown_as_its_clamp(self):
        said = self.said("x[AT, 0 +: 8]", (0, 5 * 10**9, 2, -5 * 10**9))
        self.assertIn("at 1073741824 or beyond on", said[0])
        self.assertIn("at -1073741824 or beyond on", said[1])

    def test_only_the_reference_checks(self):
        self.said("t")
        self.assertRefused(f"{RUN} --target sm_80 --check-indices", 2, "needs --device ref")


if __name__ == "__main__":
    main()
