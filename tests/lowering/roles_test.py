"""A kernel whose roles and rings are laid out by hand gives the right numbers, with no hazard."""

import json
import os
import re
import subprocess
import sys
import unittest
from pathlib import Path

import numpy as np

import harness

sys.path += [str(harness.ROOT / "examples/python"), str(harness.ROOT / "tests/sim")]
from cuda_client import Gpu

import launch

os.environ["TILEC_SIM_STRICT"] = "1"

# Each block takes several points, and each point takes every ring round more than twice.
M, N, K = 256, 192, 448
BM, BK = 128, 64


def lower(target, copy):
    source = Path(__file__).with_name("three_roles.tile").read_text()
    command = [harness.TILEC.parents[1] / "tests/lower_three_roles", target, copy]
    done = subprocess.run(command, input=source, stdout=subprocess.PIPE, text=True, check=True)
    return json.loads(done.stdout)


def less_maximum(matrix, rows):
    """Takes from each element the largest in its column, among each so many rows."""
    tiles = matrix.reshape(-1, rows, matrix.shape[1])
    return (tiles - tiles.max(axis=1, keepdims=True)).reshape(matrix.shape)


def run(plan, arrays):
    """The array `c` after a launch."""
    with Gpu(harness.SIMULATOR, plan["target"]) as gpu:
        addresses = {name: gpu.upload(array) for name, array in arrays.items()}
        tensors = {
            name: launch.Tensor(addresses[name].value, array.shape, (array.shape[1], 1))
            for name, array in arrays.items()
        }
        launch.Launch(launch.Module(launch.Driver(str(harness.SIMULATOR)), plan), tensors)()
        gpu.call("cuCtxSynchronize")
        return gpu.download(addresses["c"], M * N, np.float32).reshape(M, N)


class Roles(unittest.TestCase):
    def check(self, target, copy, warps):
        """Returns the PTX."""
        plan = lower(target, copy)
        self.assertEqual(plan["kernels"][0]["entries"][0]["threads"], 32 * warps)
        # Small integers, so that every sum is exact.
        random = np.random.default_rng(0)
        a = random.integers(-4, 5, (M, K)).astype(np.float32)
        b = random.integers(-40, 41, (K, N)).astype(np.float32)
        arrays = dict(a=a.astype(np.float16), b=b.astype(np.float16), c=np.zeros((M, N), "f4"))
        np.testing.assert_array_equal(run(plan, arrays), less_maximum(a @ less_maximum(b, BK), BM))
        barriers = set(re.findall(r"bar\.sync (\d+), (\d+);", plan["ptx"]))
        self.assertEqual(barriers, {("1", "256"), ("2", "128")})
        if not harness.PTXAS:
            self.skipTest(harness.NO_PTXAS)
        self.assertIn(" 0 bytes spill stores", harness.assemble(plan["ptx"], target))
        return plan["ptx"]

    def test_three_roles_that_trade_registers(self):
        ptx = self.check("sm_90a", "tma", warps=8 + 4 + 4)
        at_entry = int(re.search(r"\.maxnreg (\d+)", ptx)[1])
        converter, producer, consumers = map(int, re.findall(r"setmaxnreg\S+ (\d+)", ptx))
        self.assertEqual(converter + producer + 2 * consumers, 4 * at_entry)
        self.assertLess(producer, converter)
        self.assertLess(converter, consumers)

    def test_three_roles_whose_lanes_read_the_rings(self):
        self.check("sm_90", "tma", warps=8 + 4 + 1)

    def test_a_role_of_whole_warps_copies_for_another(self):
        self.check("sm_90a", "async", warps=8 + 4)


harness.main()
