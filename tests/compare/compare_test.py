"""`tilec compare`. Its figures are held against `compile`, the simulator and ptxas."""

import contextlib
import fcntl
import json
import os
import pty
import re
import struct
import subprocess
import termios
import unittest
from pathlib import Path

from harness import NO_PTXAS, PTXAS, ROOT, TILEC, FolderTest, assemble, main, tilec

SMALL = "matmul -D BM=64 -D BN=64 -D BK=32 --assume-aligned"
STORED = Path(__file__).resolve().parent / "version_1.json"
TWO_KERNELS = """
kernel twice<B = 64>(x: f64[N], out y: f64[N]) grid (i < cdiv(N, B)) {
  y[i*B +: B] = x[i*B +: B] * 2.0
}
kernel copy(x: f32[N], out y: f32[N]) grid (i < cdiv(N, 128)) {
  y[i*128 +: 128] = x[i*128 +: 128]
}
"""


def compare(words, status=0, ptxas="/nonexistent", columns="", timed=False, **options):
    environment = {"TILEC_PTXAS": ptxas, "COLUMNS": str(columns)}
    return tilec(f"compare {words} {'' if timed else '--no-time'}", status, environment, **options)


def document(words, status=0, **options):
    return json.loads(compare(f"{words} --format json", status, **options).stdout)


def columns(words, **options):
    return document(words, **options)["kernels"][0]["columns"]


def reasons(kernel, label):
    return "\n".join(each["text"] for each in kernel["reasons"] if label in each["columns"])


def fake_ptxas(registers=64, spills=0, note="", status=0, general_spills=None):
    """A stand-in that knows sm_75 and sm_80, and reports what it is told to."""
    path = Path("ptxas")
    path.write_text(f"""#!/bin/sh
case "$*" in
  *_general*) spills={spills if general_spills is None else general_spills} ;;
  *) spills={spills} ;;
esac
case $1 in
  --version) echo 'Cuda compilation tools, release 1.2, V1.2.3' ;;
  --help) echo "'sm_75','sm_80'" ;;
  *) echo '{note}'
     echo 'ptxas info    : Function properties for matmul'
     echo "    0 bytes stack frame, $spills bytes spill stores, $spills bytes spill loads"
     echo 'ptxas info    : Used {registers} registers, used 1 barriers'
     exit {status} ;;
esac
""")
    path.chmod(0o755)
    return str(path.resolve())


class Figures(FolderTest):
    def test_each_column_is_what_compile_gives(self):
        (kernel,) = document("matmul --target sm_61,t4,a100,h100 --assume-aligned")["kernels"]
        wanted = [("fma", "sync"), ("mma", "sync"), ("mma", "async"), ("wgmma", "tma")]
        for column, (family, method) in zip(kernel["columns"], wanted, strict=True):
            ptx = tilec(f"compile matmul --target {column['target']} --assume-aligned").stdout
            (product,) = column["products"]
            m, n, k = product["tile"]
            self.assertEqual(product["family"], family)
            self.assertEqual({load["method"] for load in column["loads"]}, {method})
            self.assertIn(product["spelling"], ptx)
            self.assertIn(f"BM = {m}, BN = {n}, BK = {k}>", ptx)
            self.assertEqual(column["autos"], {"BM": m, "BN": n, "BK": k})
            self.assertIn(f".version {column['ptx_version']}\n", ptx)
            self.assertIn(f"shared  {column['shared_bytes']} bytes", ptx)
            roles = ("compute", "converter", "producer")
            threads = 32 * sum(column["warps"][role] for role in roles)
            self.assertIn(f"block   {threads} threads", ptx)
            self.assertEqual(
                f".reqnctapercluster {column['cluster']}" in ptx, column["cluster"] > 1
            )
            self.assertEqual(column["loop"]["flop"], 2 * m * n * k)
            self.assertEqual(column["loop"]["global_bytes"], 2 * (m + n) * k)
            self.assertAlmostEqual(column["loop"]["flop_per_byte"], m * n / (m + n), 3)
        self.assertEqual(kernel["columns"][3]["oldest_driver"], 525)
        self.assertIn("no mma.m16n8k8: it needs sm_75", reasons(kernel, "sm_61"))
        self.assertIn("no cp.async: it needs sm_80", reasons(kernel, "sm_75"))
        self.assertIn("no wgmma: it needs sm_90a", reasons(kernel, "sm_80"))
        self.assertNotIn("needs sm_", reasons(kernel, "sm_90a"))

    def test_a_converter_has_its_own_warps(self):
        words = f"{ROOT}/tests/files/passes/converters.tile --kernel turned --target sm_90a"
        words += " --warps 8 --copy tma --stages 3 --assume-aligned"
        (column,) = columns(words)
        warps = column["warps"]
        self.assertEqual((warps["compute"], warps["converter"], warps["producer"]), (8, 4, 4))
        self.assertIn("block   512 threads", tilec(f"compile {words}").stdout)
        table = compare(words).stdout
        self.assertRegex(table, r"8 compute\s+4 converter\s+4 producer")
        self.assertRegex(table, rf"compute\s+{warps['converter_registers']} converter")
        (plain,) = columns(f"{words} --without converter")
        self.assertEqual(plain["warps"]["converter"], 0)
        self.assertIsNone(plain["warps"]["converter_registers"])

    def test_the_mix_is_what_one_more_iteration_costs_on_the_simulator(self):
        words = f"{SMALL} --target sm_61,sm_80 --stats M=64 N=64"
        for short, long in zip(columns(f"{words} K=256"), columns(f"{words} K=288"), strict=True):
            before, after = short["stats"]["counts"], long["stats"]["counts"]
            each = {key: (after[key] - before[key]) / long["warps"]["compute"] for key in after}
            self.assertEqual(long["stats"]["sizes"], "M=64 K=288 N=64")
            for kind in ("matrix", "float", "shared"):
                self.assertEqual(long["loop"]["mix"][kind], each[kind], kind)
            # The simulator leaves out a branch that no lane takes, so control is not compared.
            work = long["loop"]["instructions"] - long["loop"]["mix"]["control"]
            run = each["instructions"] - each["control"] - each["synchronisation"]
            # The rolled loop of an FMA product may test its bound once more than it runs.
            self.assertIn(run - work, (0, 1) if long["target"] == "sm_61" else (0,))

    def test_a_kernel_with_no_loop_counts_whole(self):
        source = f"{ROOT}/examples/axpy.tile --target sm_80"
        (column,) = columns(source)
        ptx = tilec(f"compile {source} --assume-aligned").stdout
        self.assertIsNone(column["loop"]["line"])
        self.assertEqual(column["loop"]["instructions"], len(re.findall(r"(?m)^\t[@a-z].*;$", ptx)))
        self.assertAlmostEqual(column["loop"]["flop_per_byte"], 2 / 12, 5)

    def test_a_fallback_has_its_reason_with_one_column(self):
        (kernel,) = document("matmul --target h100 -D BM=16 -D BN=16 -D BK=16")["kernels"]
        self.assertRegex(reasons(kernel, "sm_90a"), r"no wgmma: it .*\b64\b")

    def test_a_smaller_tile_has_its_reason(self):
        (kernel,) = document("matmul --target sm_13,sm_80 --assume-aligned")["kernels"]
        self.assertRegex(reasons(kernel, "sm_13"), r"not BM=\d+ BN=\d+ BK=\d+: .*shared memory")
        self.assertNotIn("make the tiles smaller", reasons(kernel, "sm_13"))  # That is advice.

    def test_all_takes_one_target_of_each_generation(self):
        families = dict.fromkeys(
            row["family"] for row in json.loads(tilec("targets --format json").stdout)
        )
        found = columns(f"{ROOT}/examples/axpy.tile --target all")
        self.assertEqual([column["gpu"] for column in found], list(families))

    def test_lists_give_every_combination(self):
        found = columns(f"{SMALL} --target a100 --mma fma,mma,wgmma -D BK=16,32")
        self.assertEqual(len({column["label"] for column in found}), 6)
        for column in found:
            family, depth = column["variant"]["--mma"], int(column["variant"]["BK"])
            if family == "wgmma":
                self.assertIn("needs sm_90a", column["error"]["message"])
            else:
                (product,) = column["products"]
                self.assertEqual((product["family"], product["tile"][2]), (family, depth))

    def test_a_refusal_spoils_only_its_own_kernel_and_target(self):
        twice, copy = document("- --target sm_10,sm_80 -D B=32", input=TWO_KERNELS)["kernels"]
        self.assertIn("f64", twice["columns"][0]["error"]["message"])
        self.assertEqual(twice["columns"][1]["stores"][0]["tile"], [1, 32])
        self.assertEqual([column["error"] for column in copy["columns"]], [None, None])
        done = compare("- --target sm_10", 1, input=TWO_KERNELS)
        self.assertRegex(done.stderr, r"<stdin>:\d+:\d+: error: .*f64")
        self.assertIn("copy in <stdin>", done.stdout)

    def test_faults(self):
        Path("k.tile").write_text("kernel k(out y: f32[4]) grid (i < 1) { y[i] = z }")
        for words, status, message in [
            ("k.tile --target 61,80 -o out.txt", 1, "k.tile:1:47: error"),
            ("k.tile --target 80 -o k.tile", 2, "would replace the source"),
            ("absent.tile --target 80", 1, "cannot read"),
            ("matmul --target 80 -D BX=1,2", 1, "-D BX"),
            ("matmul --target 80 --kernel matmull", 1, "did you mean 'matmul'"),
            ("matmul", 2, "no target"),
            ("matmul --target 80 --format pdf", 2, "text, markdown, json, html"),
            ("matmul --target 80 --mma fma,tensor", 2, "unknown --mma family 'tensor'"),
            ("matmul --target 80 --warps 4,", 2, "positive integer"),
            ("matmul --target 80 -D BK", 2, "expected NAME=VALUE"),
            (f"{SMALL} --target 80 M=many", 2, "'M' takes a number"),
            (f"{SMALL} --target 80 -D M=64,128 M=64", 2, "-D fixed it at 128"),
            ("matmul --target 80 --max-slowdown 5", 2, "--baseline"),
            ("matmul --target 80 --baseline b.json --max-slowdown -1", 2, "a percentage"),
            ("matmul --target 80 --baseline b.json --max-slowdown 5x", 2, "a percentage"),
            (f"{SMALL} --target 80 --stats Q=4", 2, "unknown parameter or dimension"),
            ("matmul --target all --stages 1,2,3 --warps 2,4,8", 2, "more than 64 columns"),
        ]:
            with self.subTest(words):
                self.assertRefused(f"compare {words}", status, message)
        self.assertEqual(os.listdir(), ["k.tile"])


def on_terminal(words, width, **environment):
    master, slave = pty.openpty()
    fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 24, width, 0, 0))
    settings = {"TILEC_PTXAS": "/nonexistent", "TERM": "xterm", "NO_COLOR": "", "COLUMNS": ""}
    command = [TILEC, "compare", "--no-time", *words.split()]
    with subprocess.Popen(command, stdout=slave, env=os.environ | settings | environment):
        os.close(slave)
        output = b""
        with contextlib.suppress(OSError):  # A terminal has an error in place of an end.
            while chunk := os.read(master, 4096):
                output += chunk
    os.close(master)
    return output.decode().replace("\r", "")


class Formats(FolderTest):
    def test_text_fits_any_width_and_loses_nothing(self):
        words = f"{SMALL} --target t4,a100,h100 --copy async"
        whole = compare(words).stdout
        self.assertRegex(whole, r"matrix instruction .* mma\.m16n8k16 +wgmma\.m64n\d+k16\n")
        self.assertRegex(whole, r"(?m)^Plan +refused:\n.* --copy async needs")
        self.assertIn("no ptxas runs here", whole)
        self.assertNotIn("\033", whole)
        for width in (40, 60, 80):
            text = compare(words, columns=width).stdout
            self.assertLessEqual(max(map(len, text.splitlines())), width)
            self.assertEqual(set(text.split()), set(whole.split()))

    def test_a_terminal_gives_width_and_colour(self):
        words = f"{SMALL} --target t4,a100,sm_86,sm_89,h100"
        coloured, plain = on_terminal(words, 70), on_terminal(words, 70, NO_COLOR="1")
        self.assertIn("\033[1msm_80\033[0m", coloured)
        self.assertEqual(re.sub(r"\033\[\d+m", "", coloured), plain)
        self.assertEqual(plain, compare(words, columns=70).stdout)

    def test_markdown_is_a_table_and_escapes_names(self):
        Path("a|<b>*.tile").write_text(TWO_KERNELS)
        compare("'a|<b>*.tile' --target sm_10,sm_80 --kernel twice -o out.md")
        lines = Path("out.md").read_text().splitlines()
        self.assertEqual(lines[0], r"### twice in a\|&lt;b&gt;\*.tile")
        rows = [line for line in lines if line.startswith("|")]
        self.assertEqual({len(re.findall(r"(?<!\\)\|", row)) for row in rows}, {4})
        self.assertIn("| **Plan** | **refused:** ", rows[2])
        self.assertIn("| tile |  | 1x64 |", rows)

    def test_the_page_is_whole_escaped_and_repeatable(self):
        hostile = "# </script><!-- <img src=x> & {{data}} "
        Path("<b>.tile").write_bytes(hostile.encode() + b"\xff" + TWO_KERNELS.encode())
        page = compare("'<b>.tile' --target sm_80 --format html").stdout
        self.assertEqual(page, compare("'<b>.tile' --target sm_80 --format html").stdout)
        self.assertNotRegex(page, r"<b>|<img|<!--|<link|\bhttps?:|<script src")
        data = json.loads(re.search(r'id="data">(.*?)</script>', page)[1])
        self.assertEqual(data["source"], hostile + "\ufffd" + TWO_KERNELS)


class Assembler(FolderTest):
    @unittest.skipUnless(PTXAS, NO_PTXAS)
    def test_figures_are_those_of_ptxas(self):
        for words, does_spill in [(SMALL, False), (f"{SMALL} -D BM=128 -D BN=128 --warps 2", True)]:
            (column,) = columns(f"{words} --target sm_80", ptxas=PTXAS)
            report = assemble(tilec(f"compile {words} --target sm_80").stdout, "sm_80")
            found = column["assembly"]
            self.assertIn(f"Used {found['registers']} registers", report)
            self.assertIn(f" {found['spill_store_bytes']} bytes spill stores", report)
            self.assertEqual(found["spill_store_bytes"] > 0, does_spill)

    @unittest.skipUnless(PTXAS, NO_PTXAS)
    def test_a_figure_from_a_newer_gpu_is_marked(self):
        text = compare(f"{ROOT}/examples/axpy.tile --target sm_35,sm_80", ptxas=PTXAS).stdout
        self.assertRegex(text, r"registers +\d+ of 255\* +\d+ of 255\n")
        self.assertRegex(text, r"\* Assembled for a newer GPU, sm_\d+, as this ptxas lacks sm_35\.")

    def test_occupancy(self):
        # Blocks of 4 warps and 16 KiB, on an SM with 64 K registers, 64 warps and 164 KiB.
        for registers, blocks, limit in [
            (129, 3, "registers"),
            (128, 4, "registers"),
            (32, 9, "shared memory"),
        ]:
            (column,) = columns(
                f"{SMALL} --target sm_80 --warps 4 --stages 2", ptxas=fake_ptxas(registers)
            )
            self.assertEqual(column["shared_bytes"], 16384)
            wanted = {"blocks": blocks, "warps": 4 * blocks, "warp_limit": 64, "limited_by": limit}
            self.assertEqual(column["assembly"]["occupancy"], wanted)

    def test_nothing_is_guessed(self):
        found = document(f"{SMALL} --target sm_80")
        self.assertIsNone(found["ptxas"])
        self.assertIsNone(found["kernels"][0]["columns"][0]["assembly"])
        broken = fake_ptxas(note="ptxas fatal   : Unsupported .version", status=1)
        text = compare(f"{SMALL} --target sm_80", ptxas=broken).stdout
        self.assertIn("failed: Unsupported .version", text)
        self.assertNotIn("occupancy", text)


class Baseline(FolderTest):
    WORDS = f"{SMALL} --target sm_80 --warps 4 --stages 2"

    def setUp(self):
        super().setUp()
        compare(f"{self.WORDS} -o old.json", ptxas=fake_ptxas())

    def against(self, words="", status=1, **fake):
        return compare(f"{self.WORDS} --baseline old.json {words}", status, fake_ptxas(**fake))

    def test_a_change_is_shown_and_passes(self):
        self.assertIn("No figure changed. No regression.", self.against(status=0).stdout)
        text = self.against(status=0, registers=60).stdout
        self.assertRegex(text, r"registers +60 of 255\n +was 64 of 255\n")
        self.assertIn("1 figure changed. No regression.", text)
        verdict = json.loads(self.against("--format json", 0, registers=60).stdout)["baseline"]
        self.assertEqual([each["figure"] for each in verdict["changes"]], ["registers"])

    def test_each_regression_fails(self):
        serialised = "ptxas info    : (C7510) Potential Performance Loss: serialized"
        for words, fake, message in [
            ("", {"spills": 8}, "a new spill: from 0 to 8 bytes"),
            ("", {"registers": 200}, "lower occupancy: from 32 to 8 warps"),
            ("", {"note": serialised}, "a new C75xx note"),
            ("--mma fma", {}, "lost tensor cores"),
            ("--target h100 --mma wgmma", {}, "no longer compiles"),
        ]:
            with self.subTest(message):
                done = self.against(words, **fake)
                self.assertIn(f"regression: matmul, sm_80: {message}", done.stderr)
                self.assertIn(message, done.stdout)
                self.assertNotIn("No regression", done.stdout)

    def test_what_cannot_be_checked_fails(self):
        for done, message in [
            (compare(f"{self.WORDS} --baseline old.json", 1), "ptxas does not run"),
            (compare(f"{self.WORDS} --baseline old.json", 1, "/bin/false"), "ptxas does not run"),
            (compare(f"{SMALL} --target 75 --baseline old.json", 1), "no column has a counterpart"),
        ]:
            self.assertIn(message, done.stderr)
            self.assertNotIn("No regression", done.stdout)

    def test_a_baseline_without_ptxas_says_what_it_does_not_guard(self):
        compare(f"{self.WORDS} -o old.json")
        self.assertIn("spills and occupancy are not guarded", self.against(status=0).stdout)

    def test_columns_are_matched_by_target_and_variant(self):
        compare(f"{SMALL} --target 75,80 --mma fma,mma -o old.json")
        found = document(f"{SMALL} --target 80,86 --mma mma,fma --baseline old.json")["baseline"]
        self.assertEqual(found["changes"], [])
        for text, target in [
            ("is only in the baseline", "sm_75"),
            ("is not in the baseline", "sm_86"),
        ]:
            labels = {each["column"] for each in found["remarks"] if each["text"] == text}
            self.assertEqual(labels, {f"{target} mma=fma", f"{target} mma=mma"})

    def test_a_stored_baseline_of_each_version_still_guards(self):
        # Such a file is never rewritten: users have their like in their repositories.
        words = f"{self.WORDS} --baseline {STORED}"
        compare(words, 0, fake_ptxas())
        errors = compare(f"{words} --mma fma", 1, fake_ptxas(255, 4)).stderr
        self.assertEqual(errors.count("regression: "), 3, errors)

    def test_bad_baselines_are_refused(self):
        good = Path("old.json").read_text()
        for text, message in [
            (good[:200], "is not JSON"),
            ("[]", "not written by `tilec compare"),
            (good.replace('"version": 1', '"version": 999'), "version 999"),
            (good.replace("spill_store_bytes", "spills"), "columns[0] is incomplete"),
        ]:
            Path("bad.json").write_text(text)
            self.assertRefused(f"compare {self.WORDS} --baseline bad.json", 1, message)
        self.assertRefused(f"compare {self.WORDS} --baseline absent.json", 1, "cannot read")
        self.assertRefused(f"compare {self.WORDS} --baseline old.json -o ./old.json", 2, "replace")
        self.assertEqual(Path("old.json").read_text(), good)


if __name__ == "__main__":
    main()
