"""How the commands find imported files, list them for a build, and name their lines."""

import json
import os
import re
import shlex
import subprocess
from pathlib import Path

import numpy as np

from harness import NO_PTXAS, PTXAS, ROOT, TILEC, FolderTest, assemble, main, tilec

FILL = "kernel fill(out y: f32[N]) grid (i < N) { y[i] = V }\n"
PRODUCT = """# Its lines are not those of the kernel.

fn product(a, b, i, j, K) {
  var acc = zeros(f32[64, 64])
  for k in 0 .. cdiv(K, 32) {
    acc = dot(a[i*64 +: 64, k*32 +: 32], b[k*32 +: 32, j*64 +: 64], acc)
  }
  return acc
}
"""
GEMM = """import "lib/product.tile"
kernel gemm(a: f16[M, K], b: f16[K, N], out c: f32[M, N]) grid (i < cdiv(M, 64), j < cdiv(N, 64)) {
  c[i*64 +: 64, j*64 +: 64] = product(a, b, i, j, K)
}
"""


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def importing(*paths):
    return "".join(f'import "{path}"\n' for path in paths)


def filling(words, **options):
    tilec(f"run {words} --device ref N=1 y=y.npy", **options)
    return np.load("y.npy")[0]


class Finding(FolderTest):
    def test_beside_the_importing_file_and_then_each_folder_in_order(self):
        write({"src/k.tile": importing("v.tile") + FILL, "v.tile": "let V = 0"})
        write({"a/v.tile": "let V = 1", "b/v.tile": importing("w.tile"), "b/w.tile": "let V = 2"})
        write({"src/w.tile": "let V = -1"})
        self.assertRefused("compile src/k.tile --target 80 -I c", 1, "no src/v.tile or c/v.tile")
        self.assertEqual(filling("src/k.tile -I c -I a -I b"), 1)
        self.assertEqual(filling("src/k.tile -Ib/ -Ia"), 2)
        write({"src/v.tile": "let V = 3"})
        self.assertEqual(filling("src/k.tile -I a"), 3)

    def test_standard_input_imports_from_the_current_folder(self):
        write({"v.tile": "let V = 4"})
        self.assertEqual(filling("-", input=importing("v.tile") + FILL), 4)

    def test_one_file_by_many_paths_is_imported_once(self):
        write({"lib/v.tile": "let V = 5", "lib/w.tile": importing("v.tile")})
        os.symlink("lib/v.tile", "link.tile")
        paths = "lib/v.tile", "lib/w.tile", "./lib/../lib/v.tile", "link.tile"
        write({"k.tile": importing(*paths, Path("lib/v.tile").resolve()) + FILL})
        self.assertEqual(filling("k.tile"), 5)

    def test_std_is_always_the_compilers(self):
        write({"std/softmax.tile": "let LOG2E = 7"})
        for path, value in [("std/softmax.tile", np.log2(np.e)), ("./std/softmax.tile", 7)]:
            write({"k.tile": importing(path) + "let V = LOG2E\n" + FILL})
            self.assertAlmostEqual(filling("k.tile -I ."), value, 6)

    def test_a_cycle_is_named(self):
        write({"k.tile": importing("a.tile") + FILL, "a.tile": importing("b.tile")})
        for last, cycle in [
            ("a.tile", "but a.tile imports b.tile imports a.tile;"),
            ("./k.tile", "but k.tile imports a.tile imports b.tile imports k.tile;"),
        ]:
            write({"b.tile": "\n" + importing(last)})
            error = tilec("compile k.tile --target 80", 1).stderr
            self.assertRegex(error, f"^b.tile:2:8: error: .*{cycle}")

    def test_a_file_sees_only_what_it_imports(self):
        write({"a.tile": "fn f() { return V }"})
        write({"k.tile": importing("a.tile") + "let V = 1\n" + FILL.replace("= V", "= f()")})
        self.assertRefused("compile k.tile --target 80", 1, "defined in k.tile, which this file")

    def test_kernels_are_not_imported(self):
        write({"a.tile": "let V = 1\n" + FILL, "k.tile": importing("a.tile")})
        self.assertRefused("compile k.tile --target 80", 1, "an import brings in none")

    def test_files_as_editors_save_them(self):
        write({"k.tile": importing("公共 v.tile") + FILL})
        Path("公共 v.tile").write_bytes(b"\xef\xbb\xbf# a\r\nlet V = 6\r\n")
        self.assertEqual(filling("k.tile"), 6)
        Path("公共 v.tile").write_text("let V = 6", encoding="utf-16")
        self.assertRefused(
            "compile k.tile --target 80", 1, "公共 v.tile: error: the file is in UTF-16"
        )

    def test_a_pipe_is_refused_and_not_awaited(self):
        os.mkfifo("pipe")
        write({"k.tile": importing("pipe") + FILL})
        self.assertRefused("compile k.tile --target 80", 1, "not a regular file", timeout=20)

    def test_the_limits_count_what_is_imported(self):
        half = "#" * (1 << 19) + "\n"
        write({"a.tile": half + "let V = 1", "b.tile": half, "c.tile": half * 2})
        write({"k.tile": importing("a.tile", "a.tile") + FILL})
        self.assertEqual(filling("k.tile"), 1)
        for path in ("b.tile", "c.tile"):
            write({"k.tile": importing("a.tile", path) + FILL})
            error = tilec("compile k.tile --target 80", 1).stderr
            self.assertRegex(error, "^k.tile:2:8: error: .*limit of 1048576 bytes")

        write({f"{i}.tile": importing(f"{i - 1}.tile") for i in range(2, 258)})
        write({"1.tile": "let V = 2", "k.tile": importing("256.tile") + FILL})
        self.assertEqual(filling("k.tile"), 2)
        write({"k.tile": importing("257.tile") + FILL})
        self.assertRefused("compile k.tile --target 80", 1, "at most 256 files")

    def test_no_output_replaces_an_import(self):
        write({"v.tile": "let V = 1", "k.tile": importing("v.tile") + FILL})
        for words in [
            "compile k.tile --target 80 -o v.tile",
            "compile k.tile --target 80 -o k.ptx --depfile v.tile",
            "compare k.tile --target 80 --no-time -o v.tile",
            "run k.tile --device ref N=1 y=v.tile",
        ]:
            self.assertRefused(words, 2, "would replace a file that the source imports")
        self.assertEqual(Path("v.tile").read_text(), "let V = 1")


class Depfile(FolderTest):
    def rules(self, words, **options):
        tilec(f"compile {words} --depfile k.d", **options)
        return Path("k.d").read_text()

    def test_it_lists_every_output_and_every_file_that_was_read(self):
        source = importing("a.tile", "std/softmax.tile") + FILL
        write({"k.tile": source, "a.tile": importing("v.tile"), "lib/v.tile": "let V = 1"})
        imports = "a.tile lib/v.tile\na.tile:\nlib/v.tile:\n"
        self.assertEqual(
            self.rules("k.tile -I lib --target 80 -o k.c"), f"k.c k.h: k.tile {imports}"
        )
        self.assertEqual(
            self.rules("- -I lib --target 61,80 -o k.ptx", input=source),
            f"k.sm_61.ptx k.sm_80.ptx: {imports}",
        )
        self.assertEqual(self.rules("linear --target 80 -o k.ir"), "k.ir:\n")

    def test_make_reads_awkward_names_and_outlives_a_removed_import(self):
        name = "a b#c$d:e.tile"
        rule = f"k.ptx: k.tile\n\t{shlex.quote(str(TILEC))} compile $< --target 80 -o $@"
        write({"Makefile": f"{rule} --depfile k.d\n-include k.d\n"})
        write({name: "let V = 1", "k.tile": importing(name) + FILL})

        def make(*flags):
            return subprocess.run(["make", *flags], capture_output=True, check=False).returncode

        self.assertEqual([make(), make("-q"), make("-q", "-W", name)], [0, 0, 1])
        Path(name).unlink()
        write({"k.tile": "let V = 2\n" + FILL})
        self.assertEqual(make(), 0)
        self.assertEqual(Path("k.d").read_text(), "k.ptx: k.tile\n")

    def test_misuse_and_errors_write_nothing(self):
        write({"k.tile": "let V = 1\n" + FILL, "bad.tile": FILL})
        write({"a\nb/v.tile": "let V = 1", "odd.tile": importing("v.tile") + FILL})
        write({"a;b/v.tile": "let V = 1", "a|b/v.tile": "let V = 1"})
        for words, status, message in [
            ("k.tile --depfile k.d", 2, "name one with -o"),
            ("k.tile -o k.c --depfile k.h", 2, "would replace an output"),
            ("k.tile -o k.c --depfile k.tile", 2, "would replace the source"),
            ("k.tile -o k.c --depfile no/k.d", 1, "cannot write no/k.d"),
            ("odd.tile -I 'a\nb' -o k.c --depfile k.d", 2, "a line break"),
            ("odd.tile -I 'a;b' -o k.c --depfile k.d", 2, "split it at the `;`"),
            ("odd.tile -I 'a|b' -o k.c --depfile k.d", 2, "split it at the `|`"),
            ("bad.tile -o k.c --depfile k.d", 1, "unknown name `V`"),
        ]:
            self.assertRefused(f"compile --target 80 {words}", status, message)
            self.assertEqual(list(Path().glob("k.[cdh]")), [])


class Source(FolderTest):
    def test_it_prints_each_text_that_it_lists(self):
        names = tilec("source").stdout.split()
        paths = [*ROOT.glob("frontend/kernels/*.tile"), *ROOT.glob("frontend/std/*.tile")]
        texts = [tilec(f"source {name}").stdout for name in names]
        self.assertEqual(sorted(texts), sorted(path.read_text() for path in paths))

    def test_a_printed_kernel_compiles_as_the_built_in_does(self):
        words = "--target sm_80 -D ACT=2"
        copy = tilec(f"compile - {words}", input=tilec("source linear").stdout)
        self.assertEqual(copy.stdout, tilec(f"compile linear {words}").stdout)

    def test_wrong_names(self):
        self.assertRefused("source softmax.tile", 2, "did you mean 'std/softmax.tile'?")
        self.assertRefused("source matmul linear", 2, "takes one name")


class Places(FolderTest):
    def setUp(self):
        super().setUp()
        write({"my/lib/product.tile": PRODUCT, "gemm.tile": GEMM})
        self.source = "gemm.tile -I my --assume-aligned"

    def test_errors_quote_the_imported_line_and_the_call(self):
        write({"my/lib/product.tile": PRODUCT.replace("cdiv(K", "cdiv(L")})
        lines = tilec(f"compile {self.source} --target 80", 1).stderr.splitlines()
        self.assertEqual(lines[0], "my/lib/product.tile:5:22: error: unknown name `L`")
        self.assertEqual(lines[1].strip(), "for k in 0 .. cdiv(L, 32) {")
        self.assertEqual(lines[3], "gemm.tile:3:31: note: in `product`, as called from here")
        self.assertIn("= product(a, b", lines[4])

    def test_one_mistake_at_one_place_of_two_files_is_two_errors(self):
        write({"a.tile": "let A = Z", "b.tile": "let B = Z"})
        write({"k.tile": importing("a.tile", "b.tile") + FILL})
        errors = tilec("compile k.tile --target 80", 1).stderr
        self.assertEqual(re.findall(r"(\w).tile:1:9: error", errors), ["a", "b"])

    def test_remarks_comments_and_line_information(self):
        done = tilec(f"compile {self.source} --target 80 --explain --line-info")
        self.assertRegex(done.stderr, r"(?m)^my/lib/product.tile:6:11: sm_80: .*mma")
        self.assertIn("// line 5 of product.tile: ", done.stdout)
        self.assertIn("// line 3: store to c", done.stdout)
        files = dict(re.findall(r'\.file\s+(\d+) "(.*)"', done.stdout))
        for opcode, place in [
            ("mma.sync", ("my/lib/product.tile", "6")),
            ("st.global", ("gemm.tile", "3")),
        ]:
            before = done.stdout.split(opcode)[0]
            number, line = re.findall(r"\.loc\s+(\d+) (\d+)", before)[-1]
            self.assertEqual((files[number], line), place)
        if not PTXAS:
            self.skipTest(NO_PTXAS)
        assemble(done.stdout, "sm_80")

    def test_bench_quotes_the_imported_line_also_when_it_tunes(self):
        words = f"bench {self.source} --target a100 --device sim M=128 N=128 K=1024"
        self.assertRegex(tilec(words).stdout, r" product.tile:6 +acc = dot\(a")
        wait = json.loads(tilec(f"{words} --tune --warps 4 --format json").stdout)["waits"][0]
        self.assertEqual(wait["file"], "my/lib/product.tile")
        self.assertEqual(wait["text"], PRODUCT.splitlines()[wait["line"] - 1].strip())

    def test_imports_whose_names_are_not_ascii_stay_apart(self):
        source = importing("甲.tile") + GEMM.replace("lib/product", "乙")
        write({"甲.tile": "#\n" * 9, "乙.tile": PRODUCT, "gemm.tile": source})
        words = "bench gemm.tile --target a100 --device sim M=128 N=128 K=1024 --format json"
        self.assertEqual(json.loads(tilec(words).stdout)["waits"][0]["file"], "乙.tile")

    def test_compare_warns_as_compile_does(self):
        write({"k.tile": '#include "v.tile"\n' + FILL})
        self.assertRefused("compare k.tile --target 80", 1, "k.tile:1:1: warning: `#` starts")

    def test_compare(self):
        words = f"compare {self.source} --target t4,a100 M=128 N=128 K=1024"
        text = " ".join(tilec(words).stdout.split())
        self.assertIn("Longest wait: line 6 of my/lib/product.tile", text)
        (kernel,) = json.loads(tilec(f"{words} --no-time --format json").stdout)["kernels"]
        column = kernel["columns"][1]
        for record, line in [(column["products"][0], 6), (column["loop"], 5)]:
            self.assertEqual((record["file"], record["line"]), ("my/lib/product.tile", line))
        self.assertNotIn("file", column["stores"][0])

        product = PRODUCT.replace("j, K)", "j, K, W)").replace("+: 32]", "+: 32 / W]")
        kernel = GEMM.replace("j, K)", "j, K, W)").replace("gemm(", "gemm<W = 1>(")
        write({"my/lib/product.tile": product, "gemm.tile": kernel})
        text = " ".join(tilec(f"{words} --no-time -D W=1,2").stdout.split())
        self.assertRegex(text, r"cannot multiply.*\(line 6 of my/lib/product.tile\)")

    def test_verify(self):
        guard = (
            "\n\nfn guard(y, i, N) {\n  if N == 777 { y[i] = 2.0 }\n  if N < 0 { y[i] = 3.0 }\n}"
        )
        body = FILL.replace("y[i] = V", "y[i] = f32(i); guard(y, i, N)")
        write({"guard.tile": guard, "k.tile": importing("guard.tile") + body})
        done = tilec("verify k.tile --target 80 --quick")
        self.assertRegex(done.stdout, "N=777.*for line 4 of guard.tile:")
        self.assertRegex(done.stderr, r"guard.tile:5:3: warning: .*\n +if N < 0")


main()
