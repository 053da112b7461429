"""What the planner chooses where one plan is clearly the best."""

import json
import re
import unittest

from harness import ROOT, main, tilec

RAGGED = ROOT / "tools/bench/user_kernels/ragged.tile"
W4A16 = ROOT / "tools/bench/user_kernels/w4a16.tile"


def plan(words, source=None):
    """The `auto`s, the warps, the stages and the copy method."""
    text = tilec(f"compile {words} --assume-aligned --emit lowered:pad", input=source).stdout
    warps, stages, copy = re.findall(r"warps (\d+), stages (\d+), copy (\w+)", text)[0]
    autos = {name: int(size) for name, size in re.findall(r"\b(B[MNK]) = (\d+)", text)}
    return autos | {"warps": int(warps), "stages": int(stages), "copy": copy}


class Latency(unittest.TestCase):
    def test_several_shallow_stages_beat_few_deep_ones(self):
        self.assertGreaterEqual(plan("linear --cluster 1 --target sm_90a")["stages"], 3)
        self.assertGreaterEqual(plan("matmul -D T=tf32 --target sm_90a")["stages"], 2)

    def test_one_stage_of_wide_tiles_beats_several_of_very_narrow_ones(self):
        self.assertGreaterEqual(plan("attention -D D=256 -D CAUSAL=true --target sm_80")["BN"], 64)

    def test_tma_is_given_up_where_its_producer_leaves_too_few_registers(self):
        self.assertEqual(plan("matmul --target sm_90 -D BM=128 -D BN=256")["copy"], "async")


class Sizes(unittest.TestCase):
    def test_few_rows_get_enough_blocks_to_fill_the_gpu(self):
        chosen = plan("linear --target sm_90a -D M=16 -D N=4096 -D K=4096")
        self.assertLessEqual(chosen["BM"], 64)
        self.assertLessEqual(chosen["BN"], 64)

    def test_two_sizes_grow_together_where_either_alone_is_worse(self):
        powers_of_two = tilec("source matmul").stdout.replace("auto(8)", "auto")
        chosen = plan("- --target sm_80 -D M=1024 -D N=1024 -D K=1024", powers_of_two)
        self.assertEqual((chosen["BM"], chosen["BN"]), (128, 128))

    def test_a_tile_shrinks_past_a_size_that_is_no_better(self):
        chosen = plan(f"{W4A16} --kernel w4a16 --target sm_90a -D M=1 -D N=14336 -D K=4096")
        self.assertLessEqual(chosen["BM"], 4)

    def test_rows_counted_in_memory_get_tiles_to_suit_their_tensor(self):
        for target in ("sm_80", "sm_90a"):
            self.assertGreaterEqual(plan(f"{RAGGED} --target {target}")["BM"], 128)
        self.assertLessEqual(plan(f"{RAGGED} --target sm_80 -D A=128 -D E=8")["BM"], 32)


class Padding(unittest.TestCase):
    def test_packed_and_sparse_products_take_multiples_of_their_instructions(self):
        tiles = "-D BM=192 -D BN=96 -D BK=192 --assume-aligned --explain"
        for target in ("sm_80", "sm_90a"):
            for kernel in ("matmul -D T=i4", "sparse_matmul"):
                remarks = tilec(f"compile {kernel} {tiles} --target {target}").stderr
                self.assertRegex(remarks, "chose w?g?mma")
                self.assertNotIn("padded", remarks)


class Masks(unittest.TestCase):
    def test_a_causal_mask_takes_fewer_rows_in_a_near_tie(self):
        words = "attention -D D=64 --target sm_80"
        self.assertLess(plan(f"{words} -D CAUSAL=true")["BM"], plan(words)["BM"])


class Warps(unittest.TestCase):
    def test_a_thin_product_takes_two_warps_where_four_would_read_the_same_rows(self):
        self.assertEqual(plan(f"{W4A16} --kernel w4a16 -D M=16 --target sm_80")["warps"], 2)

    def test_open_sizes_suit_a_launch_of_one_block_for_an_sm_too(self):
        def seconds(words):
            sizes = "B=1 H=32 G=8 P=64 U=64 lengths=4096..4097"
            report = tilec(f"bench decode {words} {sizes} --device sim --format json").stdout
            return json.loads(report)["seconds"]

        for target, near_tie in (("sm_80", "-D KEYS=32 --warps 4"), ("sm_90a", "--warps 2")):
            words = f"--target {target}"
            self.assertLess(seconds(words), seconds(f"{words} {near_tie}"))

    def test_warps_that_load_whole_tiles_are_not_left_with_twice_as_much(self):
        residual = ROOT / "tests/files/kernels/residual.tile"
        sizes = "-D BM=64 -D BN=64 -D BK=64 -D M=1024 -D N=1024 -D K=1024 --target sm_80"
        self.assertEqual(plan(f"matmul {sizes}")["warps"], 2)
        self.assertGreaterEqual(plan(f"{residual} {sizes}")["warps"], 4)

    def test_one_wide_block_wins_a_near_tie_with_two_that_need_each_other(self):
        self.assertEqual(plan("attention -D D=64 -D CAUSAL=true --target sm_90a")["warps"], 8)


class Registers(unittest.TestCase):
    def test_a_loop_stays_whole_before_an_epilogue_that_takes_all_the_registers(self):
        words = "compile linear --target sm_80 --assume-aligned --explain"
        self.assertIn("steady state is not split off", tilec(f"{words} -D ACT=2").stderr)
        self.assertIn("steady state is split off", tilec(words).stderr)

    def test_fixed_sizes_let_attention_come_nearer_the_limit(self):
        words = "attention -D CAUSAL=true --target sm_80"
        self.assertEqual(plan(words)["warps"], 8)
        chosen = plan(f"{words} -D B=4 -D H=16 -D G=16 -D S=4096 -D L=4096")
        self.assertEqual((chosen["BM"], chosen["warps"]), (128, 4))

    def test_a_plain_product_of_fixed_length_stays_whole(self):
        words = "compile matmul --target sm_80 --assume-aligned --explain -D K=4096"
        self.assertIn("not split off: there are no registers", tilec(words).stderr)

    def test_a_loop_of_one_stage_says_why_it_stays_whole(self):
        words = "compile attention --target sm_80 --assume-aligned --explain --stages 1"
        self.assertIn("not split off: a load in it has only one stage", tilec(words).stderr)


class Occupancy(unittest.TestCase):
    def test_a_block_may_take_all_the_shared_memory_that_it_can_have(self):
        self.assertEqual(plan("matmul -D T=e4m3 --target sm_52")["stages"], 2)


class Entries(unittest.TestCase):
    def test_the_autos_suit_the_general_entry_too(self):
        """The aligned entry keeps these bits packed, and the general one must unpack them."""
        for target in ("sm_75", "sm_120"):
            ptx = tilec(f"compile matmul -D T=b1 --target {target}").stdout
            self.assertIn(".entry matmul_general", ptx)


if __name__ == "__main__":
    main()
