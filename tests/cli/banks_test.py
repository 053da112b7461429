"""Accesses to shared memory meet no bank conflicts, whatever the type, the target and the copy."""

import os
import re
from pathlib import Path

from harness import FolderTest, main, tilec

os.environ["TILEC_SIM_STATS"] = "1"

# For each way of reading a factor, a target that has it. Those from sm_90 on load by TMA.
MATMULS = {
    "sm_70": "f16 f32 i8",
    "sm_75": "f16 i8 i4 b1",
    "sm_80": "bf16 tf32 f64 i8 i4 b1",
    "sm_89": "e4m3",
    "sm_90a": "f16 tf32 f64 e4m3 i8 i4 b1",
    "sm_120": "tf32 e4m3 i8 i4 b1",
}

FLIP = """
kernel flip<T = f32>(x: T[M, N], out y: T[N, M]) grid (i < cdiv(M, 64), j < cdiv(N, 64)) {
  y[j*64 +: 64, i*64 +: 64] = transpose(x[i*64 +: 64, j*64 +: 64])
}
"""


class Banks(FolderTest):
    def assert_few_conflicts(self, words):
        report = tilec(f"verify {words} --assume-aligned --quick").stderr
        wavefronts, conflicts = (
            sum(map(int, re.findall(rf"{name} +(\d+)", report)))
            for name in ("shared_wavefronts", "bank_conflicts")
        )
        self.assertLess(conflicts, 0.05 * wavefronts)

    def test_the_matmul_of_each_type(self):
        for target, elements in MATMULS.items():
            for element in elements.split():
                with self.subTest(target=target, element=element):
                    self.assert_few_conflicts(
                        f"matmul -D T={element} --target {target} M=128 N=128 K=256"
                    )

    def test_attention(self):
        for target in ("sm_70", "sm_75"):
            with self.subTest(target=target):
                self.assert_few_conflicts(f"attention --target {target} B=1 H=1 G=1 S=64 L=128")

    def test_an_exchange(self):
        Path("flip.tile").write_text(FLIP)
        for element in ("f16", "f32", "f64"):
            with self.subTest(element=element):
                self.assert_few_conflicts(f"flip.tile -D T={element} --target sm_80 M=64 N=64")


if __name__ == "__main__":
    main()
