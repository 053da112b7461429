"""A launcher with several plans: which it takes, what it loads, and that each is right."""

import ctypes as c
import functools
import json
import sys
import unittest

import numpy as np
from client import ARGUMENT, IS_REAL, Device, Launch, Tensor, built_in, check_matmul, integers
from spying import Spy

from harness import ROOT, SIMULATOR, main, tilec

sys.path.append(str(ROOT / "examples/python"))
import launch

SEVERAL = "matmul --target sm_90a --no-fallback --plans 13"
ALIGNED_ADDRESS = 1 << 40


@functools.cache
def plan_of(words):
    return json.loads(tilec(f"compile {words.replace('--no-fallback', '')} --emit json").stdout)


class Recorder(Spy):
    """Notes each launch's entry, blocks and cluster, and launches nothing."""

    def __init__(self, device, words=SEVERAL):
        self.names, self.launches = {}, []
        changes = {"cuModuleGetFunction": self.note_name, "cuTensorMapEncodeTiled": lambda *_: 0}
        changes |= {"cuLaunchKernel": self.note_plain, "cuLaunchKernelEx": self.note_extended}
        super().__init__(device, words, **changes)

    def note_name(self, real, function, module, name, *rest):
        status = real(function, module, name, *rest)
        self.names[c.c_uint64.from_address(function).value] = c.string_at(name).decode()
        return status

    def note_plain(self, _, function, blocks, *__):
        self.launches.append((self.names[function], blocks & 0xFFFFFFFF, 1))
        return 0

    def note_extended(self, _, address, function, *__):
        config = launch.LaunchConfig.from_address(address)
        attribute = c.c_void_p.from_address(address + launch.LaunchConfig.attributes.offset).value
        kind, _, size = (c.c_uint32 * 3).from_address(attribute)
        assert (kind, config.attribute_count) == (launch.CLUSTER_DIMENSION, 1)
        self.launches.append((self.names[function], config.sizes[0], size))
        return 0

    def choice(self, m, n, k, **options):
        shapes = [(m, k), (k, n), (m, n)]
        self(*(Tensor(ALIGNED_ADDRESS, each, (each[1], 1)) for each in shapes), **options)
        return self.launches[-1]


class Unbound(launch.Launch):
    def bind(self, module, ptx, entry):
        self.entry = entry


def python_choice(plan, m, n, k):
    shapes = {"a": (m, k), "b": (k, n), "c": (m, n)}
    tensors = {
        name: launch.Tensor(ALIGNED_ADDRESS, each, (each[1], 1)) for name, each in shapes.items()
    }
    return Unbound(launch.Module(launch.Driver(str(SIMULATOR)), plan), tensors)


@unittest.skipIf(IS_REAL, "it names the GPU")
class Choice(unittest.TestCase):
    def test_small_results_fill_the_gpu(self):
        with Device("H100") as device:
            recorder = Recorder(device)
            for sizes in [(16, 4096, 4096), (1, 14336, 4096), (64, 256, 32768)]:
                _, blocks, _ = recorder.choice(*sizes)
                self.assertGreaterEqual(blocks, 66, sizes)
            self.assertGreater(recorder.choice(64, 256, 32768)[2], 1)
            self.assertEqual(recorder.choice(8192, 8192, 8192), ("matmul", 132, 1))

    def test_a_remembered_choice_is_not_taken_for_other_tensors(self):
        shapes = [(16, 4096), (4096, 4096), (16, 4096)]
        with Device("H100") as device:
            recorder = Recorder(device)
            for offset in (0, 2, 0, 2):
                recorder(*(Tensor(ALIGNED_ADDRESS + offset, each, (4096, 1)) for each in shapes))
            aligned, odd, *again = recorder.launches[-4:]
            self.assertEqual(again, [aligned, odd])
            self.assertRegex(odd[0], "_general$")
            self.assertNotEqual(aligned, odd)

    def test_the_rule_counts_the_sms(self):
        with Device("H100") as device:
            recorder, few = Recorder(device), Launch(c.sizeof(Launch), sm_limit=4)
            self.assertNotEqual(recorder.choice(256, 512, 8192)[0], "matmul")
            self.assertEqual(recorder.choice(256, 512, 8192, launch=few)[0], "matmul")

    def test_the_python_example_chooses_alike(self):
        random, taken = np.random.default_rng(0), set()
        with Device("H100") as device:
            recorder = Recorder(device)
            for exponents in random.uniform((0, 6, 6), (12, 14, 15), (150, 3)):
                m, n, k = (int(2**each) for each in exponents)
                n, k = (each if random.random() < 0.2 else each // 8 * 8 for each in (n, k))
                name, _, split = recorder.choice(m, n, k)
                theirs = python_choice(plan_of(SEVERAL), m, n, k)
                self.assertEqual((theirs.entry["name"], theirs.split), (name, split), (m, n, k))
                taken.add(name)
        self.assertGreaterEqual(len(taken), 8)


class Loading(unittest.TestCase):
    def test_a_launch_loads_only_its_own_plan(self):
        with Device("H100") as device:
            recorder = Recorder(device)
            names = {recorder.choice(m, 4096, 4096)[0] for m in (16, 16, 8192, 16)}
            self.assertEqual(len(names), 2)
            self.assertEqual(len(recorder.arguments_of("cuModuleLoadDataEx")), 2)

    def test_after_a_load_no_launch_loads_and_an_unload_frees_all(self):
        count = len(plan_of(SEVERAL)["kernels"][0]["plans"])
        with Device("H100") as device:
            recorder = Recorder(device)
            self.assertEqual(recorder.call("_load"), 0)
            self.assertEqual(len(recorder.arguments_of("cuModuleLoadDataEx")), count)
            for m in (1, 100, 8192):
                recorder.choice(m, 4096, 4096)
            self.assertEqual(len(recorder.arguments_of("cuModuleLoadDataEx")), count)
            self.assertEqual(recorder.call("_unload"), 0)
            self.assertEqual(len(recorder.arguments_of("cuModuleUnload")), count)

    def test_all_plans_need_one_version_of_ptx(self):
        plan = plan_of("matmul --target sm_90a -D T=e4m3 --plans 6")
        for each in plan["kernels"][0]["plans"][1:]:
            self.assertIn(f"\n.version {plan['ptx_version']}\n", each["ptx"])

    @unittest.skipIf(IS_REAL, "it needs another GPU")
    def test_a_plan_that_the_gpu_has_no_room_for_is_passed_over(self):
        words = "matmul --target sm_80 --no-fallback --plans 8 --stages 3 -D BK=64 -D BM=128"
        words += " --sizes M=64,N=64..16384,K=4096 --assume-aligned"
        sizes = [p["entries"][0]["shared_bytes"] for p in plan_of(words)["kernels"][0]["plans"]]
        self.assertLess(sizes[0], 99 << 10)
        self.assertGreater(max(sizes), 99 << 10)
        with Device("sm_86") as device:
            recorder = Recorder(device, words)
            self.assertEqual(recorder.call("_load"), 0)
            recorder.choice(64, 16384, 4096)


class Results(unittest.TestCase):
    def test_sizes_that_take_other_plans(self):
        with Device("H100") as device:
            for sizes in [(1, 264, 520), (16, 64, 4104), (70, 41, 3001), (3, 8, 0), (200, 136, 64)]:
                check_matmul(device, built_in(SEVERAL), sizes[0], sizes[2], sizes[1])

    def test_a_split_sum_has_the_same_bits_each_time(self):
        random, (m, n, k) = np.random.default_rng(1), (16, 64, 16384)
        a, b = (random.standard_normal(each).astype(np.float16) for each in [(m, k), (k, n)])
        with Device("H100") as device:
            self.assertGreater(Recorder(device).choice(m, n, k)[2], 1)
            results = []
            for _ in range(2):
                out = device.tensor(np.zeros((m, n), np.float16))
                built_in(SEVERAL)(device.tensor(a), device.tensor(b), out)
                results.append(device.read(out, np.zeros((m, n), np.float16)))
        np.testing.assert_array_equal(*results)
        np.testing.assert_allclose(results[0], a.astype(float) @ b, rtol=2e-3, atol=1e-2)

    def test_a_reader_that_knows_of_one_plan_launches_rightly(self):
        plan = json.loads(json.dumps(plan_of("matmul --target sm_90a -D M=16 -D N=64 --plans 13")))
        self.assertTrue(any(p["entries"][0]["can_split"] for p in plan["kernels"][0].pop("plans")))
        a, b = integers(16, 2048), integers(2048, 64)
        with Device("H100") as device:
            given = [device.tensor(each) for each in (a, b, integers(16, 64))]
            tensors = [launch.Tensor(t.data, (*t.shape[:2],), (*t.stride[:2],)) for t in given]
            module = launch.Module(launch.Driver(device.library._name), plan)
            launch.Launch(module, dict(zip("abc", tensors, strict=True)))()
            np.testing.assert_array_equal(device.read(given[2], integers(16, 64)), a @ b)


def view(device, values, is_transposed):
    if not is_transposed:
        return device.tensor(values)
    return Tensor(device.tensor(values.T).data, values.shape, (1, values.shape[0]))


class Views(unittest.TestCase):
    def test_matmul_takes_either_for_each_operand(self):
        launcher = built_in("matmul --target sm_90a --no-fallback --maybe-transposed a,b --plans 4")
        with Device("H100") as device:
            for m, n, k in [(72, 40, 136), (5, 7, 3), (1, 24, 1)]:
                a, b, out = integers(m, k), integers(k, n), np.full((m, n), np.nan, np.float16)
                for turns_a, turns_b in np.ndindex(2, 2):
                    result = device.tensor(out)
                    launcher(view(device, a, turns_a), view(device, b, turns_b), result)
                    np.testing.assert_array_equal(device.read(result, out), a @ b)

    def test_the_other_way_round_is_refused(self):
        a, b, out = integers(8, 16), integers(16, 24), integers(8, 24)
        with Device("sm_80") as device:
            for flags, is_transposed, message in [
                ("", True, "is 16; to take such a view, compile with --maybe-transposed b"),
                (" --transposed b", False, "`b` was compiled as a transposed view, so axis 0"),
            ]:
                launcher = built_in(f"matmul --target sm_80 --no-fallback{flags}")
                tensors = device.tensor(a), view(device, b, is_transposed), device.tensor(out)
                self.assertEqual(launcher.status(*tensors), ARGUMENT)
                self.assertIn(message, launcher.error())

    def test_the_python_example_takes_views(self):
        plan = plan_of("matmul --target sm_90a --transposed b")
        self.assertEqual(plan["kernels"][0]["entries"], [])  # For readers that know of no views.
        a, b, out = integers(72, 136), integers(136, 40), integers(72, 40)
        with Device("H100") as device:
            given = [device.tensor(a), view(device, b, True), device.tensor(out)]
            tensors = [launch.Tensor(t.data, (*t.shape[:2],), (*t.stride[:2],)) for t in given]
            module = launch.Module(launch.Driver(device.library._name), plan)
            launch.Launch(module, dict(zip("abc", tensors, strict=True)))()
            np.testing.assert_array_equal(device.read(given[2], out), a @ b)


if __name__ == "__main__":
    main()
