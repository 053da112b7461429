"""What users of Triton, NumPy and C type gets a way out, and never a wrong suggestion."""

import re
import unittest

from harness import main, tilec

KERNEL = """{before}
kernel k<BM = 16>(x: f32[M, N], out y: f32[M, N]) grid (i < N) {{
  let t = x[0 +: 16, 0 +: 16]
  {body}
}}"""

VALUES = {
    "tl.load(x + 1, mask=i < N)": "there is no `tl.load`; read a slice",
    "tl.program_id(0)": "`grid (i <",
    "program_id(0)": "`grid (i <",
    "blockIdx.x": "`grid (i <",
    "threadIdx.x": "whole tiles",
    "tl.dot(t, t)": "no prefix",
    "tl.max(t, 1)": "`amax(t, axis)`",
    "t.max(1)": "`amax(t, axis)`",
    "np.float32(t)": "write `f32`",
    "arange(0, 16)": "`iota(N)`",
    "zeros((16, 16), f32)": "`zeros(f32[M, N])`",
    "zeros([16, 16], dtype=f32)": "`zeros(f32[M, N])`",
    "full((16, 16), 1.0)": "`full(f32[M, N], 1.0)`",
    "reshape(t, (8, 32))": "; write `reshape(t, M, N)`",
    "concat((exp(t), t), 0)": "; write `concat(a, b, axis)`",
    "sum(t, (0, 1))": "; each argument is one value",
    "atomic_add": "is a function; call it",
    "atomic_max": "is a function; call it",
    "atomic_and(y[0, 0], 1)": "the atomics are",
    "tl.atomic_cas(y, 0, 1)": "the atomics are",
    "isqrt(i)": "may be off by one",
    "t % 2.0": "`x - y * floor(x / y)`",
    "tl.split(t)": "`t[transpose(iota(M)), 2 * iota(N)]`",
    "tl.join(t, t)": "`concat(a, b, 1)`",
    "tl.flip(t)": "N - 1 - iota(N)]`",
    "tl.static_print(BM)": '`print("label", x)`',
    "tl.sigmoid(t)": 'add `import "std/activations.tile"`, and write `sigmoid`',
    "np.cumprod(t)": "no built-in is named `cumprod`",
    "np.e": "no built-in is named `e`",
    "np.inf": "no prefix",
    "zeros_like(t)": "`zeros(f32[M, N])`",
    "pow(t, 2)": "`x * x`",
    "t ** 2": "`x * x`",
    "t @ t": "`dot(a, b)`",
    "x[0:16, 0]": "`start +: extent`",
    "t[None, :]": "`transpose` makes a row a column",
    "iota(4)[:, None]": "`transpose` makes a row a column",
    "exp(t)[0, 0]": "name this with `let`",
    "t.T": "`transpose(t)`",
    "dot(t, t).to(f16)": "`f16(x)`",
    "(float) i": "`f32(x)`",
    "x.shape[0]": "the names in its heading",
    "sum(t, axis=1)": "give them in order",
    "(i) and (i)": "`&&`",
    "i or i": "`||`",
    "not i": "`!`",
    "not (i > 0)": "`!`",
    "1 if i else 2": "`where(condition, a, b)`",
    'float("-inf")': "infinity is `inf`",
    "True": "did you mean `true`?",
    "maximum(t, t)": "did you mean `max`?",
    "sigmoid(t)": 'add `import "std/activations.tile"`',
    "LOG2E": 'add `import "std/softmax.tile"`',
    "k(x, y)": "a kernel cannot be called",
    "sqtr(t)": "did you mean `sqrt`?",
    "zero(f32[4, 4])": "did you mean `zeros`?",
    "bm": "did you mean `BM`?",
}
STATEMENTS = {
    "if i > 0 { break }": "there is no `break`; compute the loop's bound",
    "continue": "under an `if`",
    "while (i < 3) { }": "there is no `while`",
    "for j in range(0, N, 4):": "`for i in 0 .. cdiv(n, B)`",
    "for (int j = 0; j < N; j++) { }": "`for i in 0 .. n { ... }`",
    "if i: y[0, 0] = 1": "between `{` and `}`",
    "if i { } elif i { }": "`else if`",
    "return": "a kernel has no `return`",
    "int a = 3": "declare with `let` or `var`",
    "a: f32 = 3": "declared with `let` or `var`",
    "i++": "`x += 1`",
    "i |= 1": "write the operation out",
    "assert i > 0": "a call has parentheses",
    "tl.store(y, t)": "assign to a slice",
    "__syncthreads()": "barriers",
    '"""Says what it does."""': "start each comment line with `#`",
}
DEFINITIONS = {
    "import triton.language as tl": '`import "common.tile"`',
    'import "random.tile"': 'write "std/random.tile"',
    'import "std/random.tile" as r': "an import has no name",
    "from common import silu": '`import "file.tile"`',
    "@triton.jit\ndef f(x):": "no decorators",
    "def f(x):": "`fn name(x) { ... }`",
    "BLOCK = 128": "a file's constant is a `let`",
    "fn f(x) { return (x, x) }": "`return a, b`",
    "fn f(x) { if x { return 1 }; return 2 }": "choose the result with `where`",
    "kernel q(x: f32*) grid (i < 1) {}": "no pointers",
    "kernel q(x: tl.constexpr) grid (i < 1) {}": "`kernel k<BLOCK = 128>`",
    "kernel q(s: i32[E + 1], out y: i32[N]) grid (i < E) { y[i] = E }": "`let E = E1 - 1`",
}
# Each is a letter or two from something that is not what it means.
NEIGHBOURS = (
    "sinh atanh exp10 log10 erfc erfinv tan isqrt pow sub fin amix selu elu f8 i128 cumprod"
)


def messages(body="", before="", status=1):
    source = KERNEL.format(before=before, body=body)
    errors = tilec("compile - --target sm_80 --emit ir", status, input=source).stderr
    return re.findall(r"^<stdin>:\d+:\d+: (.*)", errors, re.MULTILINE)


class Habits(unittest.TestCase):
    def assertOnly(self, found, advice):
        self.assertEqual(len(found), 1, found)
        self.assertIn(advice, found[0])
        self.assertEqual("did you mean" in found[0], "did you mean" in advice, found)

    def test_each_gets_one_error_with_a_way_out(self):
        for habit, advice in VALUES.items():
            with self.subTest(habit):
                self.assertOnly(messages(f"let a = {habit}"), advice)
        for habit, advice in STATEMENTS.items():
            with self.subTest(habit):
                self.assertOnly(messages(habit), advice)
        for habit, advice in DEFINITIONS.items():
            with self.subTest(habit):
                self.assertOnly(messages(before=habit), advice)

    def test_another_function_or_constant_is_no_misspelling(self):
        for use in ["BN", "exps", *(f"{name}(t)" for name in NEIGHBOURS.split())]:
            with self.subTest(use):
                found = messages(f"let a = {use}", 'import "std/activations.tile"')
                self.assertOnly(found, "unknown name")

    def test_the_words_stay_free(self):
        body = """var while, break, not = 1, 2, 3
            while = not; break += 1
            for pass in range(0) .. not { y[pass, while] = pow(f32(break), 2) }"""
        before = "fn range(n) { return n }\nfn pow(x, n) { return x * x }"
        self.assertEqual(messages(body, before, 0), [])

    def test_directives_of_the_preprocessor_warn_and_prose_does_not(self):
        for comment, advice in [
            ('#include "common.tile"', '`import "file.tile"`'),
            ("#include<math.h>", '`import "file.tile"`'),
            ("#define BLOCK 64", "`let NAME = value`"),
            ("#ifdef FAST\n#endif", "`if` on a constant"),
        ]:
            self.assertOnly(messages(before=comment, status=0), advice)
        prose = '#include the bias\n#define a tile\n# include "this"\nlet A = 1 #include "that"'
        self.assertEqual(messages(before=prose, status=0), [])

    def test_a_clamp_that_is_meant_to_reduce_warns(self):
        for body, name in [
            ("let a = t - max(t, 1)", "amax"),
            ("let a = t - min(t, -1)", "amin"),
            ("let m = max(f16(t), 1); let a = exp(f16(t) - m)", "amax"),
            ("let a = x[i +: 8, 0 +: 8] / max(x[i +: 8, 0 +: 8], 1)", "amax"),
            ("let peak = max(sum(t, 1), max(t, 1)); let a = t - peak", "amax"),
            ("let a = exp(t*2 - max(t, 1)*2)", "amax"),
            ("let a = exp(2 * t / 3 - 2 * max(t, 1) / 3)", "amax"),
            ("let a = max(t, 1) == t", "amax"),
        ]:
            with self.subTest(body):
                self.assertOnly(messages(body, status=0), f"write `{name}(t, 1)`")
        for body in [
            "var top = zeros(f32[16, 1]); top = max(top, max(t, 1))",
            "y[0, 0 +: 16] = max(t, 1)",
            "y[0, 0 +: 16] = transpose(max(t, 1))",
        ]:
            _, warning = messages(body)
            self.assertIn("write `amax(t, 1)`", warning)
        self.assertOnly(messages("y[0 +: 4, 0 +: 4] = max(t, 1)"), "must broadcast")

    def test_a_relu_or_a_clamp_is_silent(self):
        for value in [
            "max(t, 0)",
            "exp(t - max(t, 0))",
            "max(t, 1) - 1",
            "t - max(t, 1.0)",
            "t - min(max(t, -1), 1)",
            "t / max(abs(t), 1)",
            "t - max(x[16 +: 16, 0 +: 16], 1)",
            "sum(t, 1) / max(sum(t, 1), 1)",
            "i - max(i, 1)",
            "max(t, 1) - t",
            "t*2 - max(t, 1)*3",
            "t*2 - max(t, 0)*2",
        ]:
            self.assertEqual(messages(f"let a = {value}", status=0), [], value)


main()
