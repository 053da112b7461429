"""Several plans for one kernel, and transposed views, through the commands."""

import json
import re
from pathlib import Path

import numpy as np

from harness import ROOT, FolderTest, main, tilec, verify

ROW_SUMS = """kernel sums<BN = auto>(x: f32[M, N], out y: f32[M, N]) grid (i < M, j < {}) {{
  {} = sum(x[i, j*BN +: BN], 1) }}"""


def plans_of(words, source=None):
    return json.loads(tilec(f"compile {words} --emit json", input=source).stdout)["kernels"][0][
        "plans"
    ]


def autos_of(plan):
    return {each["name"]: int(each["value"]) for each in plan["constants"] if each["auto"]}


def bench(words):
    return json.loads(tilec(f"bench {words} --device sim --format json").stdout)


class Planning(FolderTest):
    def test_their_number_is_bounded(self):
        for count in (1, 3):
            self.assertEqual(len(plans_of(f"matmul --target sm_80 --plans {count}")), count)
        self.assertLessEqual(
            len(plans_of("matmul --target sm_80 --plans 6 --maybe-transposed b")), 6
        )

    def test_bare_ptx_has_one_plan_unless_asked(self):
        one = tilec("compile linear --target sm_80", adds_one_plan=False).stdout
        self.assertEqual(re.findall(r"\.entry (\w+)", one), ["linear", "linear_general"])
        three = tilec("compile linear --target sm_80 --plans 3").stdout
        self.assertRegex(three, r"// plan 2 of linear<.*>\n//   made for M = \d+")
        self.assertTrue(three.startswith(one[: one.index("\n.version")]))
        Path("three.ptx").write_text(three)
        tilec("check three.ptx")

    def test_sizes_steer_the_plans_and_fix_nothing(self):
        words = "linear --target sm_80 --sizes M=1..16,N=4096,K=4096 --plans 4"
        self.assertLessEqual(max(autos_of(plan)["BM"] for plan in plans_of(words)), 16)
        self.assertIn("M=40", verify(f"{words} M=40"))

    def test_autos_that_the_results_depend_on_are_the_same_in_all(self):
        for grid, place, is_free in [
            ("cdiv(N, BN)", "y[i, j*BN +: BN]", True),
            ("(N + BN - 1) / BN", "y[i, j*BN +: BN]", True),
            ("cdiv(N, BN)", "y[i, j +: 1]", False),
            ("N / BN", "y[i, j*BN +: BN]", False),
        ]:
            source = ROW_SUMS.format(grid, place)
            if is_free:
                source = source.replace("sum(x[i, j*BN +: BN], 1)", "x[i, j*BN +: BN] * 2.0")
            words = "- --target sm_80 --plans 4"
            with self.subTest(source):
                sizes = {autos_of(plan)["BN"] for plan in plans_of(words, source)}
                self.assertEqual(len(sizes) > 1, is_free)
                said = tilec(f"compile {words} --explain", input=source).stderr
                self.assertEqual("the results depend on them" in said, not is_free)

    def test_every_plan_is_charged_for_its_steps(self):
        """Also one that was made for a loop of one iteration, or splits one with loaded bounds."""
        sparse = ROOT / "examples/block_sparse_matmul.tile"
        for kernel in ("attention", sparse):
            plans = plans_of(f"{kernel} --target sm_90a --plans 13")
            self.assertGreater(len(plans), 3)
            for times in (plan["entries"][0]["times"] for plan in plans):
                self.assertGreater(times["alone"][1], 0.01, kernel)

    def test_other_ways_to_depend_on_an_auto(self):
        tile = "x[i, j*BN +: BN]"
        for grid, body in [
            ("cdiv(N, BN)", f"y[i, j*BN +: BN] = {tile} / BN"),
            ("cdiv(N, BN)", f"y[i, j*BN +: BN] = {tile} - amax({tile}, 1)"),
            ("cdiv(N, BN)", f"y[i, j*BN +: BN] = cumsum({tile}, 1)"),
            ("cdiv(N, BN)", f"if j <= i {{ y[i, j*BN +: BN] = {tile} }}"),
            ("M", f"y[i, j*BN +: BN] = {tile}"),
        ]:
            source = (
                "kernel k<BN = auto>(x: f32[M, N], out y: f32[M, N])\n"
                f"grid (i < M, j < {grid}) {{ {body} }}"
            )
            with self.subTest(body):
                plans = plans_of("- --target sm_80 --plans 6 --maybe-transposed x", source)
                self.assertGreater(len(plans), 1)
                self.assertEqual(len({autos_of(plan)["BN"] for plan in plans}), 1)

    def test_a_kernel_may_have_the_name_of_a_middle_entry(self):
        matmul = tilec("source matmul").stdout
        source = matmul + matmul.replace("kernel matmul", "kernel matmul_any_result")
        names = re.findall(
            r"\.entry (\w+)", tilec("compile - --target sm_90a", input=source).stdout
        )
        self.assertEqual(len(set(names)), 6)

    def test_an_alignment_that_a_fixed_size_breaks_is_refused(self):
        source = "kernel k(out y: f16[M, N] align 64) grid (i < M) { y[i, 0] = 1.0 }"
        tilec("compile - --target sm_80 -D N=96", input=source)
        said = tilec("compile - --target sm_80 -D N=100", 1, input=source).stderr
        self.assertRegex(said, r":1:\d+: error: `y` has `align 64`, but its rows of 100")

    def test_bad_options_are_refused(self):
        for words, status, message in [
            ("--plans 0", 2, "--plans takes a number from 1 to"),
            ("--sizes M", 2, "--sizes takes NAME=SIZE or NAME=LEAST..MOST"),
            ("--sizes M=9..3", 2, "the lesser comes first"),
            ("--sizes M=1..", 2, "sizes are from 1 to 2^30"),
            ("--sizes BM=64", 1, "no dimension is named 'BM'"),
            ("--transposed ww", 1, "is named 'ww'; did you mean 'w'?"),
            ("--transposed bias", 1, "linear:6:29: error: `bias` cannot be a transposed view"),
            ("--transposed w -D T=i4", 1, "its elements are packed"),
        ]:
            self.assertRefused(f"compile linear --target sm_80 {words}", status, message)


class Commands(FolderTest):
    def test_verify_reaches_each_plan(self):
        for target in ("sm_80", "sm_90a"):
            words = f"linear --target {target} --plans 6"
            names = {entry["name"] for plan in plans_of(words) for entry in plan["entries"]}
            self.assertGreaterEqual(len(names), 7)
            self.assertEqual(set(re.findall(r"^ok +\S+ (\w+):", verify(words), re.M)), names)

    def test_split_loops_of_several_kinds(self):
        root = Path(__file__).resolve().parents[2]
        thin = "--target sm_90a --plans 2 --sizes M=16,N=64,K=65536"
        for kernel in [
            "matmul -D T=i8",
            "matmul -D T=f64 -D BM=16 -D BN=32",
            "matmul -D BM=64 -D BN=96 --copy async",
            f"{root}/examples/swiglu.tile",
            f"{root}/examples/dequantize_matmul.tile",
        ]:
            with self.subTest(kernel):
                self.assertTrue(plans_of(f"{kernel} {thin}")[1]["entries"][0]["can_split"])
                self.assertRegex(verify(f"{kernel} {thin}"), r"(?m)^ok +sm_90a \w+_plan1:")

    def test_bench_and_compare_take_the_plan_that_a_launch_would(self):
        words = "linear --target sm_90a M=16 N=4096 K=4096"
        one, several = bench(f"{words} --plans 1"), bench(f"{words} --plans 13")
        self.assertLess(several["seconds"], one["seconds"] / 2)
        compared = tilec(f"compare {words} --plans 1,12 --no-time --format json").stdout
        columns = json.loads(compared)["kernels"][0]["columns"]
        self.assertEqual([each["entry"] for each in columns], ["linear", several["entry"]])

    def test_run_takes_other_plans_and_views(self):
        random = np.random.default_rng(0)
        a, b = (random.integers(-3, 4, each).astype(np.float16) for each in [(3, 4104), (4104, 24)])
        np.save("a.npy", a)
        np.save("b.npy", b)
        for flags in ("--plans 13", "--transposed a,b,c", "--transposed b --device ref"):
            tilec(f"run matmul --target sm_90a {flags} a=a.npy b=b.npy c=c.npy")
            np.testing.assert_array_equal(np.load("c.npy"), a.astype(float) @ b)

    def test_views_of_any_kernel(self):
        verify("matmul --target sm_90a --maybe-transposed b --plans 2")
        verify("split_k_matmul --target sm_80 --transposed a,c")
        verify("attention --target sm_90a -D D=64 --transposed k,o")


if __name__ == "__main__":
    main()
