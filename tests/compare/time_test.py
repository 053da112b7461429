"""The predicted times of `tilec compare`. These tests hold relations and labels, and no figure of
the model's."""

import functools
import json
import re
from pathlib import Path

import compare_test
import numpy as np
from compare_test import SMALL, fake_ptxas

from harness import ROOT, FolderTest, main, tilec

compare = functools.partial(compare_test.compare, timed=True)
document = functools.partial(compare_test.document, timed=True)
columns = functools.partial(compare_test.columns, timed=True)

AXPY = f"{ROOT}/examples/axpy.tile"
SIZES = "M=256 N=256 K=256"
TILED = "matmul -D BM=64 -D BN=64 -D BK=32"
ONE_TILE = """
kernel one<B = 64>(x: f32[M, N], out y: f32[M, N]) grid (i < M) {
  require N <= B
  y[i, 0 +: B] = x[i, 0 +: B]
}
"""
STEERED = """
kernel steered(x: f32[N], turns: i32[B], out y: f32[N]) grid (i < B) {
  var v = x[i*256 +: 256]
  for k in 0 .. turns[i] {
    v = exp(v * 0.5)
  }
  y[i*256 +: 256] = v
}
"""


def prose(text):
    return " ".join(text.split())


class Times(FolderTest):
    def test_each_time_is_that_of_bench(self):
        (kernel,) = document(f"{SMALL} --target t4,h100 M=2048 N=2048 K=256")["kernels"]
        for column, gpu in zip(kernel["columns"], ("t4", "h100"), strict=True):
            words = f"bench {SMALL} --target {gpu} --device sim M=2048 N=2048 K=256 --format json"
            bench = json.loads(tilec(words, environment={"TILEC_PTXAS": "/nonexistent"}).stdout)
            found = column["prediction"]
            seconds = found["seconds"]
            # A later column's tensors lie at other addresses, by which the clock samples L2.
            self.assertAlmostEqual(seconds / bench["seconds"], 1, delta=0.01)
            for key in ("predicted", "entry", "card", "calibrated", "bound", "registers"):
                self.assertEqual(found[key], bench[key], key)
            for key, wanted in [
                ("teraflops", 2 * 2048 * 2048 * 256 / seconds / 1e12),
                ("gigabytes_per_second", 2 * 2048 * (2048 + 2 * 256) / seconds / 1e9),
                ("roofline_share", bench["roofline_seconds"] / seconds),
            ]:
                self.assertAlmostEqual(found[key] / wanted, 1, 4, key)
        slow, fast = (column["prediction"] for column in kernel["columns"])
        self.assertEqual((kernel["ranking"], fast["over_fastest"]), (["sm_90a", "sm_75"], 1))
        self.assertAlmostEqual(slow["over_fastest"], slow["seconds"] / fast["seconds"], 3)

    def test_tensors_that_steer_take_values(self):
        Path("k.tile").write_text(STEERED)
        np.save("turns.npy", [1000] * 4)
        words = "k.tile --target t4,h100 N=1024"
        self.assertIn("Random values of turns steer the kernel", prose(compare(words).stdout))
        few, many, filed = (
            columns(f"{words} {given}")[1]["prediction"]
            for given in ("B=4 turns=1..1", "B=4 turns=1000..1000", "turns=turns.npy --stats")
        )
        self.assertEqual((few["sizes"], few["random_tensors"]), ("N=1024 B=4 turns=1..1", []))
        self.assertGreater(many["seconds"], 5 * few["seconds"])
        self.assertAlmostEqual(filed["seconds"] / many["seconds"], 1, delta=0.01)

        compare(f"{words} B=4 turns=1..1 -o old.json")
        said = prose(compare(f"{words} B=4 turns=1000..1000 --baseline old.json").stdout)
        self.assertIn("time is not guarded: the baseline's is at N=1024 B=4 turns=1..1", said)
        self.assertRefused(f"compare {words} turns=5", 2, "takes FILE.npy or LOW..HIGH")
        self.assertRefused(f"compare {words} turns=none.npy", 1, "cannot read 'turns'")

    def test_a_name_that_kernels_share_is_offered_once(self):
        Path("k.tile").write_text(ONE_TILE + STEERED)
        self.assertRefused("compare k.tile --target t4 Q=1", 2, "from x, y, M, N, turns, B")

    def test_text_and_markdown_lead_with_the_verdict(self):
        words = f"{AXPY} --target t4,h100 N=4000000"
        ratio = columns(words)[0]["prediction"]["over_fastest"]
        for form, first_row in [("text", r"Predicted time"), ("markdown", r"Predicted\*\*\W+time")]:
            lead = prose(compare(f"{words} --format {form}").stdout.split("Plan")[0])
            self.assertIn("Predicted, not measured, at N=4000000", lead)
            found = re.search(
                r"sm_90a on H100 is fastest, at (\S+ .s); sm_75 on Tesla T4 takes (\S+) times", lead
            )
            self.assertAlmostEqual(float(found[2]) / ratio, 1, delta=0.005)
            self.assertRegex(lead, rf"{first_row}\W+\S+ .s\W+{found[1]}\W+ranking\W+{found[2]}x")
            self.assertRegex(lead, r"fastest\W+bottleneck .* GB/s .* of the roofline .* card")
            self.assertIn("not calibrated on Tesla T4: ", lead)
            self.assertIn("registers are estimated", lead)
            self.assertNotIn("TFLOP/s", lead)
        narrow = compare(words, columns=40).stdout
        self.assertLessEqual(max(map(len, narrow.splitlines())), 40)
        self.assertNotRegex(compare(f"{words} --no-time").stdout, "(?i)predicted")

    def test_the_default_sizes_are_large_and_stated(self):
        text = compare(f"{SMALL} --target h100", ptxas=fake_ptxas()).stdout
        self.assertRegex(text, r"at M=4096 K=4096 N=4096\n +sm_90a on H100 takes \S+ .s\.\n\n")

    def test_products_of_one_target_have_their_own_cards(self):
        found = columns(f"{AXPY} --target 'RTX 4060,sm_89,RTX 4090,h100' N=16000000")
        labels = ["sm_89 GeForce RTX 4060", "sm_89 GeForce RTX 4090", "sm_90a"]
        self.assertEqual([column["label"] for column in found], labels)
        small, large, _ = (column["prediction"] for column in found)
        self.assertEqual((small["card"], large["card"]), ("GeForce RTX 4060", "GeForce RTX 4090"))
        self.assertGreater(small["seconds"], 2 * large["seconds"])

    def test_a_product_with_no_figures_says_what_stands_for_it(self):
        text = prose(compare(f"{AXPY} --target 'RTX 4090 Laptop,RTX 4090' N=4096").stdout)
        self.assertIn("no figures for RTX 4090 Laptop, so the prediction is for GeForce RTX", text)
        self.assertIn("tie for fastest", text)

    def test_columns_share_sizes_or_are_not_ranked(self):
        (kernel,) = document("- --target a100 -D B=128,64 M=8", input=ONE_TILE)["kernels"]
        self.assertEqual({each["prediction"]["sizes"] for each in kernel["columns"]}, {"M=8 N=64"})
        self.assertEqual(len(kernel["ranking"]), 2)
        text = compare("- --target a100 -D N=32,64 M=8", input=ONE_TILE).stdout
        self.assertRegex(text, r"not ranked\.\n +N=32 +at M=8 N=32\n +N=64 +at M=8 N=64\n")
        self.assertNotIn("fastest", text)

    def test_a_column_that_cannot_be_timed_says_why(self):
        for words, source, why in [
            ("- --target a100 -D B=32,64 M=8 N=64", ONE_TILE, "N <= B"),
            ("- --target a100 -D M=0,8", ONE_TILE, "the grid is empty"),
            ("- --target a100 -D M=1000000000,8 -D B=4096", ONE_TILE, "memory"),
        ]:
            with self.subTest(why):
                untimed, timed = columns(words, input=source)
                self.assertEqual((untimed["prediction"], timed["prediction_error"]), (None, None))
                self.assertIn(why, untimed["prediction_error"])
                self.assertEqual(untimed["entry"], "one")
                done = compare(words, input=source)
                self.assertIn(f"not timed: {untimed['prediction_error']}", prose(done.stdout))
                self.assertRegex(done.stdout, r"\n  time +- +\S+ .s\n")
                self.assertEqual(done.stderr, "")

    def test_sizes_that_no_column_takes_are_an_error(self):
        done = compare("- --target t4,a100 N=65", 1, input=ONE_TILE)
        self.assertEqual(len(re.findall(r"<stdin>:3:\d+: error: ", done.stderr)), 1)
        self.assertIn("--assume-aligned", compare(f"{SMALL} --target a100 K=63", 1).stderr)


class Entries(FolderTest):
    def test_the_whole_column_is_of_the_entry_that_the_sizes_take(self):
        for depth, entry, method in [(64, "matmul", "tma"), (63, "matmul_general", "async")]:
            words = f"{TILED} --target h100 M=64 N=64 K={depth} --stats --format html"
            page = compare(words, ptxas=fake_ptxas(general_spills=8)).stdout
            (kernel,) = json.loads(re.search(r'id="data">(.*?)</script>', page)[1])["kernels"]
            (column,) = kernel["columns"]
            entries = [each["entry"] for each in (column, column["prediction"], column["stats"])]
            self.assertEqual(entries, [entry] * 3)
            self.assertEqual(re.findall(r"\.entry (\w+)", column["ptx"]), [entry])
            self.assertRegex(column["ptx"], r"(?s)\.target sm_90a.*\n}$")
            self.assertEqual({load["method"] for load in column["loads"]}, {method})
            self.assertEqual(column["loop"]["mix"]["global"] > 0, method == "async")
            self.assertEqual(column["assembly"]["spill_store_bytes"] > 0, method == "async")
            self.assertEqual("no TMA" in json.dumps(kernel["passages"]), method == "async")

    def test_counts_are_at_small_sizes_on_the_same_entry(self):
        for sizes, wanted, entry in [
            ("M=1 K=16384 N=16384", "M=1 K=256 N=256", "matmul"),
            ("M=8192 K=8191 N=8192", "M=256 K=271 N=256", "matmul_general"),
            ("M=1536 K=1536 N=1536", "M=256 K=256 N=256", "matmul"),
            ("M=64 K=1024 N=64", "M=64 K=1024 N=64", "matmul"),
        ]:
            (column,) = columns(f"{TILED} --target a100 --stats {sizes}", timed=False)
            found = column["entry"], column["stats"]["entry"], column["stats"]["sizes"]
            self.assertEqual(found, (entry, entry, wanted))


class Slowdowns(FolderTest):
    WORDS = f"{SMALL} --target a100"

    def store(self, words, factor=1):
        """A baseline whose first column took `factor` times as long as it does now."""
        stored = document(words)
        stored["kernels"][0]["columns"][0]["prediction"]["seconds"] *= factor
        Path("old.json").write_text(json.dumps(stored))

    def test_the_threshold(self):
        words = f"{self.WORDS} {SIZES}"
        self.store(words)
        text = compare(f"{words} --baseline old.json --max-slowdown 0").stdout
        self.assertIn("No figure changed. No regression.", text)
        self.assertNotIn("time is not guarded", text)
        for growth, option, status in [
            (-50, "", 0),
            (4, "", 0),
            (6, "", 1),
            (6, "--max-slowdown 7%", 0),
            (4, "--max-slowdown 2.5", 1),
        ]:
            self.store(words, 1 / (1 + growth / 100))
            done = compare(f"{words} --baseline old.json {option}", status)
            self.assertRegex(done.stdout, r"\n  time +\S+ .s\n +was \S+ .s\n")
            message = f"regression: matmul, sm_80: slower: the predicted time grew by {growth}.0%"
            self.assertEqual(message in done.stderr, status == 1)

    def test_a_slower_schedule_fails(self):
        words = f"{AXPY} --target a100 N=16000000"
        compare(f"{words} -o old.json")
        self.assertIn("slower", compare(f"{words} -D BLOCK=32 --baseline old.json", 1).stderr)

    def test_only_like_times_are_compared(self):
        self.store(f"{self.WORDS} {SIZES}", 0.001)
        for words, ptxas, why in [
            (f"{self.WORDS} M=256 N=256 K=512", "", "at M=256 K=256 N=256, and this one at M=256"),
            (f"{SMALL} --target a30 {SIZES}", "", "is on A100, and this one on A30"),
            (f"{self.WORDS} {SIZES}", fake_ptxas(), "by estimate, and this one with registers by"),
            (f"{self.WORDS} {SIZES} --no-time", "", "--no-time"),
        ]:
            found = document(f"{words} --baseline old.json", ptxas=ptxas or "/nonexistent")
            remark = found["baseline"]["remarks"][0]["text"]
            self.assertRegex(remark, f"^time is not guarded: .*{why}")
            self.assertEqual(found["baseline"]["changes"], [])

    def test_each_card_is_held_against_its_own(self):
        self.store(f"{SMALL} --target a30,a100 {SIZES}", 0.5)
        compare(f"{SMALL} --target a100 {SIZES} --baseline old.json")
        errors = compare(f"{SMALL} --target a100,a30 {SIZES} --baseline old.json", 1).stderr
        self.assertEqual(re.findall(r"regression: matmul, (.*?):", errors), ["sm_80 A30"])

    def test_a_time_that_is_lost_or_damaged_fails(self):
        self.store(f"{self.WORDS} {SIZES}")
        done = compare(f"{self.WORDS} M=0 --baseline old.json", 1)
        self.assertIn("not checked: matmul, sm_80: the baseline has a predicted time", done.stderr)
        self.store(f"{self.WORDS} {SIZES}", 0)
        self.assertIn("incomplete", compare(f"{self.WORDS} --baseline old.json", 1).stderr)

    # The stored file is what these words and K=63 gave before compare had times, when a column
    # always described the first entry. It is never rewritten.
    UNTIMED = Path(__file__).resolve().parent / "version_1_untimed.json"
    ITS_WORDS = f"{TILED} --target t4,a100 --mma mma,wgmma --warps 4 --stages 2 --stats M=64 N=64"

    def test_a_baseline_with_no_times_passes_and_still_guards(self):
        words = f"{self.ITS_WORDS} K=63 --baseline {self.UNTIMED}"
        text = prose(compare(words, ptxas=fake_ptxas(general_spills=8)).stdout)
        self.assertIn("No regression.", text)
        self.assertIn("time is not guarded: the baseline has none", text)
        self.assertIn("take matmul_general, but the baseline describes and guards matmul", text)
        errors = compare(words, 1, fake_ptxas(spills=8, general_spills=0)).stderr
        self.assertEqual(errors.count("a new spill"), 2)

    def test_every_field_of_such_a_file_is_still_written(self):
        def check(old, new, path):
            self.assertIs(type(new), type(old), path)
            if isinstance(old, dict):
                for key in old:
                    check(old[key], new[key], f"{path}.{key}")
            elif isinstance(old, list):
                for pair in zip(old, new, strict=False):
                    check(*pair, f"{path}[]")
            elif re.search(r"\.(format|version|label|target|gpu|name)$", path):
                self.assertEqual(new, old, path)

        now = document(f"{self.ITS_WORDS} K=64", ptxas=fake_ptxas())
        check(json.loads(self.UNTIMED.read_text()), now, "")


if __name__ == "__main__":
    main()
