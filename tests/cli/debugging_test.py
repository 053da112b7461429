"""`print` and `assert`: what they say on the evaluator and the simulator, and NDEBUG.

With TILEC_TEST_GPU set to a target, the runs of the simulator go to a GPU instead.
"""

import os
import re
from collections import Counter
from pathlib import Path

import numpy as np

from harness import BACK_ENDS, PTXAS, FolderTest, assemble, main, tilec

GPU = os.environ.get("TILEC_TEST_GPU")
DEVICES = [f"--device gpu --target {GPU}"] if GPU else [f"--target {name}" for name in BACK_ENDS]
REFERENCE = "--device ref"

VALUES = """kernel k<T = f32>(x: T[2, 8]) grid (i < 2) {
  print("é 5%d", x[i, 0], x[i, 0 +: 8])
}"""
NUMBERS = {
    "bool": ([0, 1], "0 1"),
    "b1": ([0, 1], "0 1"),
    "i4": ([-8, 7], "-8 7"),
    "u4": ([0, 15], "0 15"),
    "i8": ([-128, 127], "-128 127"),
    "u8": ([0, 255], "0 255"),
    "i16": ([-32768, 1], "-32768 1"),
    "u16": ([65535, 1], "65535 1"),
    "i32": ([-(2**31), 2**31 - 1], "-2147483648 2147483647"),
    "u32": ([2**32 - 1, 0], "4294967295 0"),
    "i64": ([1 - 2**63, 2**53 + 1], "-9223372036854775807 9007199254740993"),
    "u64": ([2**64 - 1, 2**63 + 1], "18446744073709551615 9223372036854775809"),
    "e2m1": ([-6.0, 0.5], "-6 0.5"),
    "e4m3": ([-448.0, np.nan], "-448 nan"),
    "e5m2": ([57344.0, -0.0], "57344 -0"),
    "e8m0": ([0.25, 1024.0], "0.25 1024"),
    "f16": ([0.1, -np.inf], "0.0999755859 -inf"),
    "bf16": ([0.1, np.inf], "0.100097656 inf"),
    "tf32": ([1.5, -2.0], "1.5 -2"),
    "f32": ([0.1, -np.nan], "0.100000001 nan"),
    "f64": ([0.1, 1e300], "0.10000000000000001 1.0000000000000001e+300"),
}

# Each is the body of a kernel that a schedule rewrites.
HEADING = """kernel k(x: f16[M, K], w: f16[K, N], out y: f32[M, N])
grid (i < cdiv(M, 64), j < cdiv(N, 64)) {
"""
LEFT, RIGHT = "x[i*64 +: 64, k*32 +: 32]", "w[k*32 +: 32, j*64 +: 64]"
RESULT = "y[i*64 +: 64, j*64 +: 64]"
PRODUCT = f"""var acc = zeros(f32[64, 64])
for k in 0 .. cdiv(K, 32) {{
  let a = {LEFT}
  print("step", k)
  acc += 0.5 * dot(a, {RIGHT})
  if k % 2 == 1 {{ print("odd", a, amax(acc, 1)) }}
  assert(acc < 1000.0)
}}
print("sum", acc)
{RESULT} = acc
"""
SCHEDULED = {
    "product": PRODUCT,
    "skipped iterations": f"""var acc = zeros(f32[64, 64])
for k in 0 .. cdiv(K, 32) {{
  print("step", k)
  if k <= i {{ acc = dot({LEFT}, {RIGHT}, acc) }}
}}
for k in 0 .. cdiv(K, 32) {{
  if k > i {{
    acc = dot({LEFT}, {RIGHT}, acc)
    print("step", k)
  }}
}}
{RESULT} = acc
""",
    "mask": f"""var acc = zeros(f32[64, 64])
let q = x[i*64 +: 64, 0 +: 32]
for k in 0 .. cdiv(N, 32) {{
  let s = where(k*32 + iota(32) < 70, dot(q, w[0 +: 32, k*32 +: 32]), 1.0)
  print("step", k)
  print("scores", s)
  acc = dot(f16(s), {RIGHT}, acc)
}}
{RESULT} = acc
""",
    "flipped": f"""var acc = zeros(f32[64, 64])
let q = w[0 +: 32, j*64 +: 64]
for k in 0 .. 3 {{
  let s = dot(x[k*32 +: 32, 0 +: 32], q)
  print("scores", s)
  acc = dot({LEFT}, f16(s), acc)
}}
{RESULT} = acc
""",
    "second pass": """var total = zeros(f32[1, 16])
for k in 0 .. cdiv(K, 16) { total += f32(x[i, k*16 +: 16]) }
for k in 0 .. cdiv(K, 16) {
  print("step", k)
  y[i*2 + j, k*16 +: 16] = f32(x[i, k*16 +: 16]) + total
}
""",
    "padding": """let t = x[i*5 +: 5, j*20 +: 20]
let p = dot(x[0 +: 24, 0 +: 40], w[0 +: 40, 0 +: 72])
print("odd", t, p)
assert(t > 0)
assert(p > 0)
assert(iota(3) < 3)
""",
    "copies": 'print("few", iota(2), transpose(iota(4)), full(i32[1, 1], j))\nprint("bare")\n',
}
PRODUCT_FILES = "x=x.npy w=w.npy y=y.npy"

BOUNDED = """kernel k(x: i32[M, 32], most: i32, out y: i32[M]) grid (i < cdiv(M, 8)) {
  let t = x[i*8 +: 8, 0 +: 32]
  assert(t < 100)
  assert(i <= most)
  y[i*8 +: 8] = transpose(sum(t, 1))
}"""


def run(flags, status=0):
    return tilec(f"run k.tile {flags}", status, {"TILEC_SIM_STRICT": "1"})


def steps(text):
    """By grid point, the lines of scalars in order, since one thread prints them all."""
    return sorted(re.findall(r"^(\(.*\)) step: (.*)", text, re.MULTILINE), key=lambda line: line[0])


class Debugging(FolderTest):
    def test_every_type_is_printed_exactly(self):
        Path("k.tile").write_text(VALUES, encoding="utf-8")
        for element, (numbers, words) in NUMBERS.items():
            np.save("x.npy", np.array([numbers * 4, numbers[::-1] * 4]))
            rows = [words.split() * 4, words.split()[::-1] * 4]
            wanted = []
            for i, row in enumerate(rows):
                wanted.append(f"(i={i}) é 5%d: {row[0]}")
                wanted += [f"(i={i}) é 5%d #2[0, {at}]: {word}" for at, word in enumerate(row)]
            flags = f"-D T={element} x=x.npy"
            self.assertEqual(run(f"{REFERENCE} {flags}").stdout.splitlines(), wanted)
            for device in DEVICES:
                with self.subTest(element=element, device=device):
                    self.assertCountEqual(run(f"{device} {flags}").stdout.splitlines(), wanted)

    def test_a_number_with_no_type_is_printed_whole(self):
        numbers = "1e300, 16777217.0, 0.1, -inf, 0.0 / 0.0, 5000000000, 0xFFFFFFFFFFFFFFFF"
        Path("k.tile").write_text(f'kernel k(n: i32) grid (i < 1) {{ print("c", {numbers}, n) }}')
        wanted = "(i=0) c: 1e+300 16777217.0 0.1 -inf nan 5000000000 18446744073709551615 7\n"
        for device in REFERENCE, DEVICES[0]:
            self.assertEqual(run(f"{device} n=7").stdout, wanted)

    def test_they_act_at_compile_time_for_a_constant(self):
        def said(before, default, flags="", status=0):
            Path("k.tile").write_text(
                'fn positive(n) {\n  print("n", n, n > 0)\n  assert(n > 0)\n  return n\n}\n'
                f"{before}\nkernel k<Q = {default}>(out y: i32[1]) grid (i < 1) {{ y[0] = Q }}"
            )
            errors = tilec(f"compile k.tile --target sm_80 {flags}", status).stderr
            return re.findall(r"^k\.tile:(\d+):\d+: (.*)", errors, re.MULTILINE)

        failure = [
            ("2", "note: n: -4 false"),
            ("3", "error: this assertion fails while a constant is computed"),
        ]
        caller = "note: in `positive`, as called from here"
        self.assertEqual(said("", "positive(4)"), [("2", "note: n: 4 true")])
        self.assertEqual(said("", "positive(-4)", status=1), [*failure, ("7", caller)])
        self.assertEqual(said("let P = positive(-4)", "P", status=1), [*failure, ("6", caller)])
        self.assertEqual(said("let P = positive(-4)", "positive(P)", "-D NDEBUG=1"), [])
        self.assertEqual(said("", "positive(-4)", "-D Q=1"), [])
        [(_, warning)] = said("fn f() { for k in 0 .. 0 { assert(false) }; return 1 }", "f()")
        self.assertIn("warning: this `assert` does nothing", warning)

    def test_no_schedule_changes_what_is_printed(self):
        random = np.random.default_rng(0)
        np.save("x.npy", random.integers(1, 3, (100, 160)).astype("f2"))
        np.save("w.npy", random.integers(1, 3, (160, 128)).astype("f2"))
        others = [] if GPU else ["--target sm_20", "--target sm_70", "--target sm_120"]
        hopper = DEVICES[-1]
        if "sm_90a" in hopper:
            others += [f"{hopper} --warps 8", f"{hopper} --cluster 2 --stages 3"]
        for name, body in SCHEDULED.items():
            Path("k.tile").write_text(f"{HEADING}{body}}}")
            Path("y.npy").unlink(missing_ok=True)
            wanted = run(f"{REFERENCE} {PRODUCT_FILES}").stdout
            result = np.load("y.npy")
            self.assertTrue(wanted)
            for device in DEVICES + (others if body == PRODUCT else []):
                with self.subTest(name=name, device=device):
                    Path("y.npy").unlink()
                    got = run(f"{device} {PRODUCT_FILES}").stdout
                    surplus = Counter(got.splitlines())
                    surplus.subtract(wanted.splitlines())
                    self.assertEqual([item for item in surplus.items() if item[1]][:4], [])
                    self.assertEqual(steps(got), steps(wanted))
                    np.testing.assert_array_equal(np.load("y.npy"), result)

    def assertFails(self, flags, message):
        for device in [REFERENCE, *DEVICES]:
            done = run(f"{device} {flags}", 1)
            is_on_gpu = "gpu" in device  # Its driver writes the line.
            self.assertIn(message, done.stdout if is_on_gpu else done.stderr)
            self.assertFalse(Path("y.npy").exists())

    def test_an_assertion_names_its_line_and_point(self):
        Path("k.tile").write_text(BOUNDED)
        x = np.ones((24, 32), "i4")
        np.save("x.npy", x)
        self.assertFails("x=x.npy most=1 y=y.npy", "the assertion on line 4 fails in k at (i=2)\n")
        x[13, 29] = 100
        np.save("x.npy", x)
        self.assertFails("x=x.npy most=2 y=y.npy", "line 3 fails in k at (i=1), element [5, 29]\n")
        run(f"{DEVICES[0]} x=x.npy most=0 y=y.npy -D NDEBUG=1")
        np.testing.assert_array_equal(np.load("y.npy"), x.sum(1))

    def test_what_comes_before_a_failure_is_printed(self):
        Path("check.tile").write_text("fn check(n) {\n  assert(n < 1)\n}")
        Path("k.tile").write_text(
            'import "check.tile"\nkernel k(n: i32) grid (i < 1) {\n'
            '  for k in 0 .. n { print("step", k); check(k) }\n}'
        )
        self.assertFails("n=5", "line 2 of check.tile fails in k at (i=0)")
        for device in [REFERENCE, *DEVICES]:
            printed = steps(run(f"{device} n=5", 1).stdout)
            self.assertEqual(printed, [("(i=0)", "0"), ("(i=0)", "1")])

    def test_ndebug_gives_the_code_of_a_kernel_without_them(self):
        plain = re.sub(r"(if k % 2 == 1 \{ )?(print|assert)\(.*", "", PRODUCT)
        for target in ["sm_13", *BACK_ENDS]:
            command = f"compile k.tile --target {target}"
            Path("k.tile").write_text(f"{HEADING}{plain}}}")
            wanted = tilec(command).stdout
            self.assertEqual(tilec(f"{command} -D NDEBUG=1").stdout, wanted)
            Path("k.tile").write_text(f"{HEADING}{PRODUCT}}}")
            self.assertEqual(tilec(f"{command} -D NDEBUG=1").stdout, wanted)
        self.assertIn("vprintf", tilec(f"{command} -D NDEBUG=0").stdout)
        self.assertRefused(f"{command} -D NDEBUG=yes", 1, "`NDEBUG` must be 0 or 1")
        self.assertRefused(
            "compile k.tile --target sm_13", 1, "k.tile:6:3: error: sm_13 has no `print`"
        )
        explained = tilec(f"{command} --explain -o k.ptx")
        self.assertIn("-D NDEBUG=1 leaves them out", explained.stdout + explained.stderr)
        if PTXAS:
            assemble(tilec("compile k.tile --target sm_80").stdout, "sm_80")

    def test_verify_runs_them_in_silence(self):
        Path("k.tile").write_text(BOUNDED.replace("  y[", '  print("tile", t)\n  y['))
        command = "verify k.tile --target sm_80 --quick"
        passed = tilec(f"{command} x=0..99 most=1000000")
        self.assertNotIn("tile[", passed.stdout)
        self.assertNotIn("never false", passed.stderr)
        failed = tilec(f"{command} x=0..200 most=1000000", 1)
        self.assertIn("k.tile:3:3: error: the assertion on line 3 fails in k at", failed.stderr)
        tilec(f"{command} x=0..200 -D NDEBUG=1")

    def test_names(self):
        Path("k.tile").write_text(
            "fn print(y, i) { y[i] = 7 }\nkernel k(assert: i32, out y: i32[2]) grid (i < 1) {\n"
            "  print(y, 0)\n  y[1] = assert\n}"
        )
        self.assertEqual(run(f"{REFERENCE} assert=3 y=y.npy -D NDEBUG=1").stdout, "")
        self.assertEqual(list(np.load("y.npy")), [7, 3])
        Path("k.tile").write_text('kernel vprintf(n: i32) grid (i < n) { print("a") }')
        self.assertRefused("compile k.tile --target sm_80", 1, "rename the kernel")
        Path("k.tile").write_text(f'kernel k(n: i32) grid (i < n) {{ print("a"{", n" * 32}) }}')
        self.assertRefused("compile k.tile --target sm_80", 1, "a line can show 32 numbers")


if __name__ == "__main__":
    main()
