"""When each kind of entry lets the next kernel start, and what that kernel then sees."""

import ctypes as c
import json
import os
import re
import sys
import unittest

import client
import numpy as np
from client import IS_REAL, Device, built_in, integers

from harness import ROOT, SIMULATOR, main, tilec

sys.path.append(str(ROOT / "examples/python"))
from launch import Driver, Launch, Module, Tensor

SIGNAL = "griddepcontrol.launch_dependents;"
DEPENDENT = 1  # TILEC_LAUNCH_DEPENDENT
MATMUL = "matmul -D BM=64 -D BN=64 -D BK=32 --assume-aligned"
STORES_IN_A_LOOP = """kernel k(x: f32[M, N], out y: f32[M, N]) grid (i < M) {
  for j in 0 .. cdiv(N, 128) { y[i, j*128 +: 128] = x[i, j*128 +: 128] } }"""
os.environ["TILEC_SIM_SMS"] = "2"


class Dependence(unittest.TestCase):
    def test_no_load_or_product_follows_the_signal(self):
        for words, text in [
            (MATMUL, None),
            (f"{MATMUL} --without persistent", None),
            (f"{MATMUL} --copy async --mma mma", None),
            ("attention -D D=32 -D BM=64 -D BN=32 -D CAUSAL=true", None),
            (f"'{ROOT}/examples/axpy.tile'", None),
            ("-", STORES_IN_A_LOOP),
        ]:
            ptx = tilec(f"compile {words} --target sm_90a", input=text).stdout
            for entry in ptx.split(".entry")[1:]:
                with self.subTest(words):
                    self.assertEqual(entry.count(SIGNAL), 1)
                    before = entry.partition(SIGNAL)[0]
                    self.assertIn("griddepcontrol.wait", before)
                    self.assertRegex(before, r"ld\.global|cp\.async\.c|mma")
                    # Blocks may be laid out in any order, so follow the branches.
                    if "%nctaid" not in entry:
                        self.assertNotRegex(
                            reachable(entry), r"ld\.global|cp\.async\.c|mma\b|mma_async"
                        )

    @unittest.skipIf(IS_REAL, "it needs a GPU of two SMs")
    def test_a_persistent_block_signals_at_its_last_point_alone(self):
        """In place of the signal, the threads exit. So what it stored is what came before."""
        flags = "--target sm_90a --cluster 1 --without tma-store"
        plan = json.loads(tilec(f"compile {MATMUL} {flags} --emit json").stdout)
        plan["ptx"] = plan["ptx"].replace(SIGNAL, "exit;")
        a, b = integers(64 * 20, 32), integers(32, 64)
        out = np.full((len(a), 64), np.nan, np.float16)
        with Device("sm_90a") as device:
            tensors = dict(zip("abc", map(device.tensor, (a, b, out)), strict=True))
            arguments = {
                name: Tensor(each.data, (*each.shape[:2],), (*each.stride[:2],))
                for name, each in tensors.items()
            }
            launch = Launch(Module(Driver(str(SIMULATOR)), plan), arguments)
            launch()
            is_stored = ~np.isnan(device.read(tensors["c"], out)).reshape(20, -1).any(axis=1)
        self.assertLess(launch.blocks, 10)
        self.assertEqual(list(is_stored), [True] * (20 - launch.blocks) + [False] * launch.blocks)

    def test_each_launch_of_a_chain_sees_what_the_last_one_wrote(self):
        """Each product moves the columns on by one, into the tensor that the last one read."""
        rows, width, links = (20000, 512, 101) if IS_REAL else (130, 64, 3)
        start, shift = integers(rows, width), np.roll(np.eye(width, dtype=np.float16), 1, axis=1)
        for flags in ["", "--without persistent", "--copy async --mma mma"]:
            matmul = built_in(f"{MATMUL} {flags} --target sm_90a --no-fallback")
            with self.subTest(flags), Device("sm_90a") as device:
                stream = c.c_void_p()
                device.call("cuStreamCreate", c.byref(stream), 0)
                source, target, factor = map(device.tensor, (start, start * np.nan, shift))
                for _ in range(links):
                    matmul(source, factor, target, launch=client.Launch(24, stream, DEPENDENT))
                    source, target = target, source
                np.testing.assert_array_equal(device.read(source, start), np.roll(start, links, 1))


def reachable(entry):
    """The code that can run after the signal."""
    seen, waiting, code = set(), [entry.index(SIGNAL)], ""
    while waiting:
        start = waiting.pop()
        end = re.compile(r"^\s*(ret;|bra(\.uni)?\s.*)|\Z", re.MULTILINE).search(entry, start).end()
        code += entry[start:end]
        for label in set(re.findall(r"bra(?:\.uni)?\s+(\$L\w+)", entry[start:end])) - seen:
            seen.add(label)
            waiting.append(entry.index(f"{label}:"))
    return code


main()
