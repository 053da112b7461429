"""The clock's samples against timing everything, and what real sizes cost."""

import json
import os
import subprocess
import unittest

from harness import PTXAS, ROOT, TILEC, main, tilec

HEADS = "attention --assume-aligned B=1 H=4 G=4"
CAUSAL = "-D CAUSAL=true"


class Sampling:
    cases: tuple[tuple[str, int], ...]  # With the SMs: a few make each do as much as at real sizes.

    def predict(self, words, sms, everything):
        settings = {"TILEC_SIM_SMS": str(sms), "TILEC_SIM_TIME_EVERYTHING": everything}
        command = f"bench {words} --device sim --format json"
        return json.loads(tilec(command, environment={"TILEC_PTXAS": "none"} | settings).stdout)

    def test_within_3_percent(self):
        for words, sms in self.cases:
            with self.subTest(words):
                sampled, whole = (self.predict(words, sms, each) for each in "01")
                self.assertLess(sampled["timed_share"], 0.5)
                self.assertEqual(whole["timed_share"], 1)
                for figure in ("seconds", "flop"):
                    self.assertAlmostEqual(
                        sampled[figure], whole[figure], delta=0.03 * whole[figure]
                    )


class Few(Sampling, unittest.TestCase):
    cases = (
        (f"{HEADS} --target sm_90a S=4096 L=4096 {CAUSAL}", 3),
        ("matmul --target sm_61 --assume-aligned M=512 N=768 K=2048", 2),
    )


class Many(Sampling, unittest.TestCase):
    cases = (
        ("matmul --target sm_90a M=4096 N=4096 K=4096", 132),
        ("matmul --target sm_90a M=8192 N=8192 K=8192", 132),
        ("matmul --target sm_80 M=2048 N=2048 K=4096", 6),
        ("matmul --target sm_10 M=1024 N=1024 K=2048", 4),
        (f"{HEADS} --target sm_90a S=8192 L=8192 {CAUSAL}", 6),
        (f"{HEADS} --target sm_90a S=4096 L=8192", 4),
        (f"{HEADS} --target sm_80 S=4096 L=4096 {CAUSAL}", 6),
        (f"{HEADS} --target sm_70 S=2048 L=2048 {CAUSAL}", 3),
        (f"{ROOT}/examples/varlen_attention.tile --target sm_90a", 8),
        (f"{ROOT}/examples/softmax.tile --target sm_86", 4),
        (f"{ROOT}/examples/softmax.tile --target sm_90a M=1 N=1000000", 4),  # Most warps idle.
    )


class Cost(unittest.TestCase):
    def test_real_sizes_take_under_3_seconds_and_500_megabytes(self):
        cube, long = "matmul M=8192 N=8192 K=8192", "attention B=1 H=16 G=16 S=16384 L=16384"
        for words in (cube, f"{long} -D D=128", f"{long} -D D=128 {CAUSAL}"):
            for target in ("sm_80", "sm_90a"):
                command = [TILEC, "bench", *words.split(), "--target", target, "--device", "sim"]
                environment = os.environ | {"TILEC_PTXAS": PTXAS or "none"}
                with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as child:
                    _, status, usage = os.wait4(child.pid, 0)
                with self.subTest(words, target=target):
                    self.assertEqual(status, 0)
                    self.assertLess(usage.ru_utime + usage.ru_stime, 3)
                    self.assertLess(usage.ru_maxrss, 500_000)


if __name__ == "__main__":
    main()
