"""The cases that tilec verify and bench choose. wrong_code_test.py shows that they can fail."""

import itertools
import json
import re
from pathlib import Path

import numpy as np

from harness import SIMULATOR, FolderTest, main, tilec, verify

RULES = """
kernel rules(x: f32[A, B], z: f32[C], eps: f32, out y: f32[A, B]) grid (i < A) {
  require B == 3 * C && C % 37 == 5
  require A == 11
  require eps > 0.0 && eps < 0.001
  y[i, 0 +: 128] = x[i, 0 +: 128] + eps
}
"""
SCATTER = """
kernel scatter(x: f16[M, 32], rows: i32[M], out y: f16[R, 32]) grid (i < M) {
  y[rows[i], 0 +: 32] = x[i, 0 +: 32]
}
kernel segments(x: f32[N], ends: i32[B + 1], tags: f32[B], out y: f32[N]) grid (b < B) {
  for j in 0 .. cdiv(ends[b + 1] - ends[b], 8) {
    y[ends[b] + j*8 +: 8 limit ends[b + 1]] = x[ends[b] + j*8 +: 8] + tags[b]
  }
}
"""
TOUCHY = """
kernel quantize(x: f32[M, N], out q: i8[M, N]) grid (i < cdiv(M, 8)) {
  let t = x[i*8 +: 8, 0 +: 256]
  q[i*8 +: 8, 0 +: 256] = i8(t / amax(abs(t), 1) * 127.0)
}
kernel reciprocal(a: f16[M, 64], b: f16[64, 64], out y: f32[M, 64]) grid (i < cdiv(M, 64)) {
  y[i*64 +: 64, 0 +: 64] = 1.0 / dot(a[i*64 +: 64, 0 +: 64], b[0 +: 64, 0 +: 64])
}
"""
LOGARITHMS = """
kernel logs(x: f32[M, 64], out y: f32[M, 1]) grid (i < M) {
  y[i, 0 +: 1] = sum(log(x[i, 0 +: 64]), 1)
}
"""
EXPONENT = """
kernel scaled(x: bf16[M, K], w: bf16[N, K], e: u8[N, cdiv(K, 32)], out y: f32[M, N])
grid (i < cdiv(M, 64), j < cdiv(N, 64)) {
  var acc = zeros(f32[64, 64])
  for k in 0 .. cdiv(K, 32) {
    let t = f32(w[j*64 +: 64, k*32 +: 32]) * exp2(f32(e[j*64 +: 64, k +: 1]) - 127.0)
    acc = dot(x[i*64 +: 64, k*32 +: 32], transpose(bf16(t * 4.0)), acc)
  }
  y[i*64 +: 64, j*64 +: 64] = acc
}
"""
SCALARS = """
kernel k(x: f32[N], a: f32, b: f32, c: f32, p: i32, q: i32, r: i32, out y: f32[N]) grid (i < N) {
  y[i] = a * x[i + p] + b * f32(q) + c * f32(r)
}
"""
UNREACHABLE = """kernel k(x: f32[N], n: i32, out y: f32[N]) grid (i < N) {
  y[i] = x[i]
  if n > 100 && n < 50 {
    y[i] = 1.0
  }
  for j in N .. 0 { y[i] = x[j] }
  y[N + i] = x[-1 - i]
  if i >= 0 { y[i] = 2.0 * x[i] }
}
"""
GUARDED = """kernel k(x: f32[N], starts: i32[B + 1], n: i32, out y: f32[N, B]) grid (i < N) {
  y[i, 0] = x[i]
  if n > 100 { y[i, 0] = 1.0 }
  if starts[1] == 12345 { y[i, 0] = 2.0 }
}
"""


def warnings(done):
    return re.findall(r"^k.tile:(\d+):\d+: warning: (.*)", done.stderr, re.MULTILINE)


def numbers(output, name):
    return [float(number) for number in re.findall(rf" {name}=([^ ,]+)", output)]


def sizes(line):
    return {name: int(size) for name, size in re.findall(r"(\w+)=(\d+)\b", line)}


class Verify(FolderTest):
    def verify_text(self, text, flags=""):
        Path("k.tile").write_text(text)
        return verify(f"k.tile --target sm_80 {flags}")

    def test_reaches_every_entry_with_ragged_sizes(self):
        flags = "matmul --target sm_90a -D BM=64 -D BN=64 -D BK=32"
        lines = tilec(f"verify {flags}").stdout.splitlines()
        (kernel,) = json.loads(tilec(f"compile {flags} --emit json").stdout)["kernels"]
        self.assertGreater(len(kernel["entries"]), 1)
        for entry in kernel["entries"]:
            own = [line for line in lines if f" {entry['name']}: M=" in line]
            self.assertTrue(any(re.search("integer values.*exact", line) for line in own))
            self.assertTrue(any(re.search("real values.*error", line) for line in own))
            for name, tile, count in [("M", 64, 2), ("N", 64, 2), ("K", 32, 8)]:
                largest = max(sizes(line)[name] for line in own)
                self.assertTrue(largest > tile * count and largest % tile, own)
        self.assertIn("zero for each of M, K, N", lines[-1])

    def test_the_seed_decides(self):
        first = self.verify_text(SCATTER)
        self.assertEqual(first, self.verify_text(SCATTER))
        self.assertNotEqual(first, self.verify_text(SCATTER, "--seed 5"))

    def test_sizes_meet_the_requirements(self):
        for line in self.verify_text(RULES).splitlines():
            found = sizes(line)
            if found:
                self.assertEqual((found["A"], found["B"], found["C"] % 37), (11, 3 * found["C"], 5))
        found = numbers(self.verify_text(RULES), "eps")
        self.assertTrue(len(set(found[:3])) == 3 and min(found) > 1e-5, found)
        self.assertIn("eps=0.0005", self.verify_text(RULES, "eps=0.0005"))
        self.assertRefused("verify k.tile --target 80 A=12", 1, "found no sizes")

    def test_loaded_positions_keep_points_apart(self):
        for seed in range(5):
            self.verify_text(SCATTER, f"--seed {seed}")

    def test_a_kernel_that_magnifies_roundings_passes(self):
        self.verify_text(TOUCHY)

    def test_a_difference_of_large_sums_passes(self):
        """Most of its elements are far off when the roundings are shaken, and few on a device."""
        Path("k.tile").write_text("""kernel k(x: f32[M, 64], out y: f32[M, 1]) grid (i < M) {
          let t = x[i, 0 +: 64]
          y[i, 0 +: 1] = sum(t * t, 1) - sum(t, 1) * sum(t, 1) / 64.0 }""")
        for seed in range(8):
            done = tilec(f"verify k.tile --target sm_61 M=2..5 x=-120..-104 --seed {seed} --quick")
            self.assertNotIn("FAIL", done.stdout)

    def test_a_product_of_subnormals_passes(self):
        kernel = """kernel k(a: f16[64, K], b: f16[K, 64], inout y: f32[64, 64]) grid (i < 1) {
          let acc = y[0 +: 64, 0 +: 64]
          y[0 +: 64, 0 +: 64] = dot(a[0 +: 64, 0 +: 16], b[0 +: 16, 0 +: 64], acc) }"""
        self.verify_text(kernel, "K=1 a=-2e-7..2e-7 y=-1e-9..1e-9")

    def test_inputs_suit_a_logarithm(self):
        self.assertIn("positive values", self.verify_text(LOGARITHMS))

    def test_scalars_differ_from_one_another_and_from_case_to_case(self):
        output = self.verify_text(SCALARS)
        for names in ("abc", "pqr"):
            cases = list(zip(*(numbers(output, name) for name in names), strict=True))
            self.assertTrue(all(len(set(case)) == 3 for case in cases), output)
            self.assertEqual(len(set(cases[:5])), 5, output)
            for first, second in itertools.permutations(range(3), 2):
                self.assertTrue(any(case[first] < case[second] for case in cases), output)
            self.assertTrue(all(min(values) < 0 for values in zip(*cases, strict=True)), output)

    def test_scalars_stay_clear_of_overflows_and_refusals(self):
        self.verify_text(
            """
        kernel start(x: f32[N], p: i32, q: i32, r: i32, out y: f32[N]) grid (i < cdiv(N, 32)) {
          y[i*32 +: 32] = x[p*r*4096 + q +: 32] + x[i*32 +: 32] }
        kernel extents(p: i32, q: i32, r: i32, inout y: i32[1]) grid (i < p*r, j < r, k < q) {
          atomic_add(y[0], i + j + k) }""",
            "p=0..3 --kernel extents",
        )
        verify("k.tile --target sm_80,sm_90a --kernel start --assume-aligned")

    def test_a_stride_is_made_long_enough_to_keep_points_apart(self):
        self.verify_text("""kernel k(x: f32[N], stride: i32, out y: f32[N]) grid (i < cdiv(N, 32)) {
          y[i*stride +: 32] = x[i*32 +: 32] }""")

    def test_warns_of_each_line_that_never_ran(self):
        Path("k.tile").write_text(UNREACHABLE)
        found = warnings(tilec("verify k.tile --target sm_61,sm_80 --quick"))
        expected = [
            ("3", "the true side of this `if` never ran"),
            ("4", "this store never wrote an element"),
            ("6", "this loop never ran"),
            ("6", "this store never wrote an element"),
            ("7", "this load never read an element"),
            ("7", "this store never wrote an element"),
            ("8", "the false side of this `if` never ran"),
        ]
        self.assertEqual(found, [(n, f"{text}, so it is not verified") for n, text in expected])

    def test_the_tests_accept_only_the_gaps_that_they_name(self):
        Path("k.tile").write_text(UNREACHABLE)
        places = ["3:3", "4:5", "6:3", "6:21", "7:14", "7:3", "8:3"]
        verify("k.tile --target sm_80", places)
        self.assertRaises(AssertionError, verify, "k.tile --target sm_80", places[1:])

    def test_a_warning_names_what_kept_the_code_from_running(self):
        Path("k.tile").write_text(GUARDED)
        self.assertEqual(tilec("verify k.tile --target 80 --quick").stderr, "")
        for words, line, name in [
            ("n=5", "3", "n"),
            ("n=0..100", "3", "n"),
            ("starts=0..9", "4", "starts"),
        ]:
            found = warnings(tilec(f"verify k.tile --target 80 --quick {words}"))
            self.assertEqual({place for place, _ in found}, {line})
            self.assertRegex(found[0][1], f"never ran with the given {name},")

    def test_warns_of_an_output_that_is_never_finite(self):
        kernel = """kernel k(x: f32[N], out y: f32[N], out z: f32[N]) grid (i < N) {
          y[i] = x[i]; z[i] = sqrt(x[i] - 100.0) }"""
        done = tilec("verify - --target 80 --quick", input=kernel)
        self.assertRegex(done.stderr, "1:40: warning: could not check 'z'")
        self.assertEqual(tilec("verify - --target 80 --quick x=100..200", input=kernel).stderr, "")

    def test_warns_of_a_kernel_that_writes_nothing(self):
        kernel = "kernel k(n: i32, out y: f32[N]) grid (i < N) { if n == 1234 { y[i] = 1.0 } }"
        done = tilec("verify - --target 80 n=5", input=kernel)
        self.assertIn("could not check k: no case wrote anything", done.stderr)
        self.assertNotIn("exact", done.stdout)

    def test_warns_of_points_that_collide(self):
        kernel = "kernel k(out y: i32[N]) grid (i < N) { y[N - 1] = 1 - i }"
        done = tilec("verify - --target 80", None, input=kernel)
        self.assertRegex(done.stderr, "<stdin>:1:40: warning: .* another grid point writes")


class GivenValues(FolderTest):
    def test_exponents_pass_with_a_range_and_without(self):
        Path("k.tile").write_text(EXPONENT)
        verify("k.tile --target sm_80 e=120..130")
        verify("k.tile --target sm_80")

    def test_ranges_of_scalars_and_dimensions(self):
        Path("k.tile").write_text(SCALARS)
        output = verify("k.tile --target sm_80 a=-2.5..-1.5 q=1000..1010 N=300..310")
        for name, low, high in [("a", -2.5, -1.5), ("q", 1000, 1010), ("N", 300, 310)]:
            found = set(numbers(output, name))
            self.assertTrue(len(found) > 2 and low <= min(found) and max(found) <= high, output)

    def test_a_file_gives_values_and_dimensions(self):
        Path("k.tile").write_text(GUARDED)
        Path("data").mkdir()
        np.save("x.npy", np.linspace(-1, 1, 37))
        starts = np.zeros(5001, np.int32)
        for second, side in [(12345, "false"), (7, "true")]:
            starts[1] = second
            np.save("s.npy", starts)
            done = tilec("verify k.tile --target 80 --quick x=x.npy starts=data/../s.npy")
            self.assertEqual(set(numbers(done.stdout, "N")), {37})
            self.assertEqual(set(numbers(done.stdout, "B")), {5000})
            self.assertIn(f"the {side} side", warnings(done)[0][1])

    def test_bad_values(self):
        Path("k.tile").write_text(EXPONENT)
        np.save("x.npy", np.ones((3, 40), np.float32))
        np.save("w.npy", np.ones((5, 48), np.float32))
        np.save("e.npy", np.ones((5, 7), np.uint8))
        np.save("flat.npy", np.ones(5, np.float32))
        Path("text.npy").write_text("no array")
        for words, status, message in [
            ("e=130..120", 2, "the range is empty"),
            ("e=0..256", 2, "256 is not a finite value of type u8"),
            ("e=0.5..2", 2, "0.5 is not a finite value of type u8"),
            ("x=0..inf", 2, "inf is not a finite value"),
            ("x=nan..1", 2, "nan is not a finite value"),
            ("x=1..", 2, "a range is two numbers"),
            ("x=1...2", 2, "a range is two numbers"),
            ("x=.5...75", 2, "a range is two numbers"),
            ("x=.75..0.5", 2, "the range is empty"),
            ("x=0:1", 1, "a tensor takes FILE.npy or LOW..HIGH"),
            ("x=a..b", 2, "a range is two numbers"),
            ("x=5", 2, "takes FILE.npy or LOW..HIGH"),
            ("y=0..1", 2, "'y' is only written"),
            ("M=-1..5", 2, "from 0 to 2^30"),
            ("M=x.npy", 2, "'M' takes a number"),
            ("-D M=9 M=1..5", 2, "-D fixed it at 9"),
            ("x=none.npy", 1, "cannot read 'x' from none.npy: No such file"),
            ("x=text.npy", 1, "cannot read 'x' from text.npy"),
            ("x=flat.npy", 1, "its rank is 1"),
            ("x=x.npy w=w.npy", 1, "w.npy has 48 along axis 1 of 'w', but K is 40"),
            ("x=x.npy M=4", 1, "x.npy has 3 along axis 0 of 'x', but M is 4"),
            ("x=x.npy e=e.npy", 1, "found no sizes that give 'e' the shape of its file"),
        ]:
            with self.subTest(words):
                self.assertRefused(f"verify k.tile --target 80 {words}", status, message)


class Bench(FolderTest):
    """With the simulator in the driver's place, so the times mean nothing."""

    driver = {"LD_LIBRARY_PATH": str(SIMULATOR.parent), "TILEC_SIM_TARGET": "sm_80"}

    def test_checks_a_sample_then_times(self):
        words = "bench matmul --target sm_80 -D BM=32 -D BN=32 M=96 N=128 K=64"
        text = tilec(words, environment=self.driver).stdout
        self.assertRegex(text, r"checked 6 of 12 grid points: c error .*\n.* ms .* TFLOP/s")

    def test_json_says_whether_the_time_is_predicted(self):
        tiles = "-D BM=32 -D BN=32 -D BK=32"
        words = f"bench matmul --target sm_80 {tiles} M=32 N=32 K=32 --format json"
        for timing in ("0", "quiet"):
            settings = self.driver | {"TILEC_SIM_TIME": timing, "TILEC_PTXAS": "none"}
            record = json.loads(tilec(words, environment=settings).stdout)
            self.assertEqual((record["entry"], record["flop"]), ("matmul", 2 * 32**3))
            self.assertEqual(record["predicted"], timing != "0")
            self.assertTrue(0 < record["least_seconds"] <= record["seconds"])

    def test_tuning_prints_flags_that_compile(self):
        kernel = """
        kernel k<B = auto>(x: f32[N], out y: f32[N]) grid (i < cdiv(N, B)) {
          y[i*B +: B] = x[i*B +: B] + 1.0
        }"""
        words = "- --target sm_80 --warps 1"
        text = tilec(f"bench {words} N=3000 --tune", environment=self.driver, input=kernel).stdout
        tried = {flags: float(time) for time, flags in re.findall(r"([\d.]+) ms  (.*)", text)}
        fastest = re.search(r"fastest: (.*)\n.*\nchecked", text)[1]
        self.assertGreater(len(tried), 1)
        self.assertLessEqual(tried[fastest] * 0.99, min(tried.values()) + 1e-4)
        self.assertNotIn("--warps", text)
        tilec(f"compile {words} {fastest}", input=kernel)

    def test_dependent_launch(self):
        hopper = self.driver | {"TILEC_SIM_TARGET": "sm_90a"}
        words = "bench matmul -D BM=64 -D BN=64 M=64 N=64 K=64 --dependent-launch --target"
        self.assertEqual(tilec(f"{words} sm_90a", environment=hopper).stderr, "")
        self.assertIn("cannot overlap", tilec(f"{words} sm_80", environment=hopper).stderr)

    def test_a_gpu_that_cannot_load_the_target(self):
        words = "verify matmul --target sm_90a --device gpu"
        self.assertRefused(words, 1, "8.0: sm_90a is for other GPUs", environment=self.driver)


if __name__ == "__main__":
    main()
