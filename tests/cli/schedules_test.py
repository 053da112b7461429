"""Each schedule applies, says so, can be turned off, and is right either way."""

import os
import re

import numpy as np

from harness import ROOT, FolderTest, main, tilec, verify

# Few SMs, so that persistent blocks run several points each.
os.environ["TILEC_SIM_SMS"] = "2"

MATMUL = "matmul -D BM=128 -D BN=64 -D BK=32 --warps 8 --assume-aligned"
TURNED = "matmul -D T=tf32 -D BM=256 -D BN=128 -D BK=32 --warps 8 --assume-aligned"
ATTENTION = "attention -D D=32 -D BM=128 -D BN=32 --warps 8 --assume-aligned"
SCALED = f"{ROOT}/tools/bench/user_kernels/fp8_block.tile -D BM=128 --assume-aligned"
SOFTMAX = f"{ROOT}/examples/softmax.tile --assume-aligned"
MATRICES, HEADS = "M=500 N=136 K=200", "B=1 H=2 G=1 S=250 L=200"
# The switch, where to try it, its remark, and what only it puts in the PTX.
SCHEDULES = [
    ("--without persistent", MATMUL, "sm_90a", "persistent", "%nctaid"),
    ("--without order", MATMUL, "sm_80", "bands of", None),
    ("--without order", f"{ATTENTION} -D CAUSAL=true", "sm_80", "backward", None),
    ("--cluster 1", MATMUL, "sm_90a", "by multicast", "multicast::cluster"),
    ("--without tma-store", MATMUL, "sm_90a", "store to `c`: by TMA", "stmatrix"),
    ("--without overlap", ATTENTION, "sm_90a", "an iteration late", "wait_group.sync.aligned 1"),
    ("--without ping-pong", ATTENTION, "sm_90a", "take turns", "bar.arrive"),
    ("--without converter", TURNED, "sm_90a", "of its own converts", None),
    ("--without fragments", MATMUL, "sm_80", "a step ahead", None),
    ("--without peel", ATTENTION, "sm_80", "steady state is split", "in its steady state"),
    ("--without fold", ATTENTION, "sm_90a", "folded into", None),
    ("--without rescale", ATTENTION, "sm_90a", "factors are 1", "unless every factor is 1"),
    ("--without sides", SCALED, "sm_90a", "runs ahead through shared", "cp.async.mbarrier"),
    ("--without totals", ATTENTION, "sm_80", "shares of this sum", None),
    ("--without reverse", SOFTMAX, "sm_80", "run backward", None),
]


def sizes_of(source):
    if source == SOFTMAX:
        return "M=6 N=904"
    return MATRICES if source.startswith(("matmul", SCALED)) else HEADS


def statistics(words):
    report = tilec(f"run {words} --stats").stderr
    return {name: int(count) for name, count in re.findall(r"^ *(\w+) +(\d+)", report, re.M)}


class Schedules(FolderTest):
    def test_each_can_be_turned_off(self):
        for switch, source, target, remark, sign in SCHEDULES:
            with self.subTest(switch, source=source):
                words = f"{source} --target {target}"
                on, off = (tilec(f"compile {words} --explain {flag}") for flag in ("", switch))
                self.assertIn(remark, on.stderr)
                self.assertNotIn(remark, off.stderr)
                self.assertNotEqual(on.stdout, off.stdout)
                if sign:
                    self.assertIn(sign, on.stdout)
                    self.assertNotIn(sign, off.stdout)
                verify(f"{words} {switch} {sizes_of(source)}")

    def test_a_plan_that_gives_up_the_finishing_schedules_says_so_once(self):
        # With 7 stages two blocks just fit an SM, and a store's buffer would cost one of them.
        words = "compile matmul -D BM=64 -D BN=64 -D BK=64 --warps 4 --target sm_90a --explain"
        for stages, is_crowded in ((3, False), (7, True)):
            remarks = tilec(f"{words} --stages {stages}").stderr
            self.assertEqual(remarks.count("`tma-store` are left out"), int(is_crowded))
            self.assertEqual("store to `c`: by TMA" in remarks, not is_crowded)

    def test_clusters_whose_size_does_and_does_not_divide_the_grid(self):
        for size, rows in ((2, 500), (2, 300), (2, 8), (4, 500), (4, 200)):
            with self.subTest(size=size, rows=rows):
                verify(f"{MATMUL} --target sm_90a --cluster {size} M={rows} N=136 K=200")
        verify(f"{ATTENTION} --target sm_90a {HEADS}")
        self.assertRefused(f"compile {MATMUL} --target sm_80 --cluster 2", 1, "needs sm_90")
        causal = f"compile {ATTENTION} -D CAUSAL=true --target sm_90a --cluster 2"
        self.assertRefused(causal, 1, "needs a persistent grid")

    def test_a_folded_scale_may_be_negative_zero_or_huge(self):
        for scale in (-0.5, 0, 1e12):
            with self.subTest(scale=scale):
                verify(f"{ATTENTION} --target sm_80,sm_90a {HEADS} scale={scale}")

    def test_the_built_ins_use_memory_well(self):
        random = np.random.default_rng(1)
        shapes = {"a": (128, 128), "b": (128, 256), "q": (1, 1, 128, 128)}
        shapes |= {"k": (1, 1, 768, 128), "v": (1, 1, 768, 128)}
        for name, shape in shapes.items():
            np.save(name, random.normal(size=shape).astype(np.float16))
        attention = "attention q=q.npy k=k.npy v=v.npy scale=0.1 o=o.npy"
        for source in ("matmul a=a.npy b=b.npy c=c.npy", attention):
            for target in ("sm_61", "sm_80", "sm_90a"):
                with self.subTest(source, target=target):
                    counts = statistics(f"{source} --target {target}")
                    self.assertEqual(counts["bank_conflicts"], 0)
                    self.assertEqual(counts["sectors_touched"], counts["sectors_needed"])
        self.assertGreaterEqual(counts["transcendental_overlapped"], 0.8 * counts["transcendental"])


if __name__ == "__main__":
    main()
