"""The rewrites of spellings.py keep a kernel's meaning, and spellings and thresholds can fail."""

import ctypes
import os
import tempfile
import unittest
from dataclasses import replace
from pathlib import Path

import numpy as np

import scripts

# isort: split
import clock
import compiling
import sass
import spellings
from harness import TILEC, main
from rewrites import REWRITES
from workloads import BY_NAME, with_sizes

LINEAR = with_sizes(BY_NAME["linear gelu 4096x14336x4096"], M=40, N=48, K=72)
CAUSAL = with_sizes(BY_NAME["attention d64 4x4k causal"], B=2, H=2, G=1, S=40, L=72)
VARLEN = with_sizes(BY_NAME["varlen_attention 8x512"], B=2, H=2, S=24, L=72)
SMALL = [(LINEAR, "y"), (CAUSAL, "o"), (replace(VARLEN, tables={"starts": [0, 19, 72]}), "o")]


def result_of(workload, output):
    os.environ.update(TILEC_SIM_TIME="0", TILEC_SIM_TIME_ONLY="0")
    with clock.simulator(TILEC, "sm_80") as device:
        flags = "--target sm_80 --assume-aligned --warps 2 --stages 2 -D BM=32 -D BN=32"
        call = compiling.describe(device, TILEC, workload, flags)
        values = np.empty(call.buffers[output].size // 2, np.float16)
        with device.place(call, 1 << 30) as addresses:
            device.bind(call, addresses)()
            place = ctypes.c_uint64(addresses[output]), ctypes.c_size_t(values.nbytes)
            device.call("cuMemcpyDtoH_v2", values.ctypes, *place)
    return values.astype(float)


class Rewrites(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def test_each_is_in_a_set_and_changes_some_kernel(self):
        self.assertEqual(sorted("+".join(spellings.SETS).split("+")), sorted(REWRITES))
        for name in REWRITES:
            changes = [spellings.respell(each, name, self.folder) != each for each, _ in SMALL]
            self.assertTrue(any(changes), name)

    def test_results_stay(self):
        for workload, output in SMALL:
            expected = result_of(workload, output)
            for rewrites in spellings.SETS:
                with self.subTest(f"{workload.name}: {rewrites}"):
                    result = result_of(spellings.respell(workload, rewrites, self.folder), output)
                    np.testing.assert_allclose(result, expected, rtol=2e-3, atol=2e-3)


class Verdicts(unittest.TestCase):
    def test_a_time_may_differ_by_a_tenth(self):
        times = [1.09, 0.91, 1.11, 0.89, RuntimeError("refused")]
        fails = [bool(spellings.judge("", 1, time)[-1]) for time in times]
        self.assertEqual(fails, [False, False, True, True, True])

    def test_a_threshold_fails_with_its_compiler(self):
        row = "--match", "conflicts.* f16, sm_80"
        self.assertIn(
            "1 thresholds: 0 failed", scripts.run("thresholds.py", *row, "--tilec", TILEC)
        )
        output = scripts.run("thresholds.py", *row, "--tilec", "/bin/false", status=1)
        self.assertIn("1 thresholds: 1 failed", output)

    def test_a_load_is_awaited_if_its_own_iteration_reads_it(self):
        load, use = "LDG.E.64.CONSTANT R4, desc[UR4][R2.64]", "FADD R8, R8, R5"
        self.assertEqual(sass.count_awaited_loads([load, use]), 1)
        self.assertEqual(sass.count_awaited_loads([use, load, "FADD R8, R8, R6"]), 0)


if __name__ == "__main__":
    main()
