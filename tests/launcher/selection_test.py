"""Which module a launcher loads, into which context, and with which calls to the driver."""

import ctypes as c
import threading
import unittest
import unittest.mock
from concurrent.futures import ThreadPoolExecutor

import client
import numpy as np
from client import (
    IS_REAL,
    Device,
    Launch,
    built_in,
    check_matmul,
    integers,
)
from spying import FLEET, Spy

from harness import NO_PTXAS, PTXAS, main, tilec
from sim.cuda_client import DriverError, captured_stderr

simulated = unittest.skipIf(IS_REAL, "it needs other GPUs than this one")


class Modules(unittest.TestCase):
    def check_choices(self, words, choices):
        for gpu, target in choices.items():
            with self.subTest(gpu), Device(gpu) as device:
                self.assertEqual(built_in(words).target(), target)
                check_matmul(device, built_in(words))

    @simulated
    def test_each_gpu_gets_the_best_that_fits(self):
        smaller = dict.fromkeys(["sm_86", "sm_89", "sm_120"], "sm_80 (fallback)")
        own = {name: name for name in ["sm_61", "sm_80", "sm_90a"]}
        self.check_choices(FLEET, {**own, **smaller, "sm_75": "sm_61", "sm_100": "sm_80"})

    @simulated
    def test_a_specific_target_brings_a_plain_one(self):
        later = dict.fromkeys(["sm_100", "sm_121"], "sm_90 (fallback)")
        self.check_choices("matmul --target sm_90a --mma wgmma", {"sm_90a": "sm_90a", **later})
        self.check_choices("matmul --target sm_100f", {"sm_103": "sm_100f"})

    @simulated
    def test_a_gpu_that_would_emulate_an_instruction_gets_other_code(self):
        small = "-D BM=64 -D BN=64 -D BK=64 --assume-aligned"
        volta = {"sm_75": "sm_70", "sm_80": "sm_80 (fallback)", "sm_120": "sm_80 (fallback)"}
        self.check_choices(f"matmul {small} --target sm_70", volta)
        for words, note, choices in [
            (
                "sparse_matmul --target sm_90a",
                "sm_100 and later only emulate `mma.sp.sync",
                {"sm_90a": "sm_90a", "sm_100": "sm_100 (fallback)", "sm_121": "sm_100 (fallback)"},
            ),
            (
                "matmul -D T=e4m3 --target sm_89",
                "sm_90 to sm_110 only emulate `mma.sync.aligned.m16n8k32",
                {"sm_90a": "sm_90 (fallback)", "sm_110": "sm_90 (fallback)", "sm_120": "sm_89"},
            ),
        ]:
            self.assertIn(f"note: {note}", tilec(f"compile {words} {small} --emit c").stderr)
            launcher = built_in(f"{words} {small}")
            for gpu, target in choices.items():
                with self.subTest(words, gpu=gpu), Device(gpu):
                    self.assertEqual(launcher.target(), target)
        served = tilec(f"compile sparse_matmul {small} --target sm_80,sm_100 --emit c")
        self.assertEqual(served.stderr, "")

    def test_a_note_says_why_newer_code_is_passed_over(self):
        done = tilec("compile matmul --target 70,80 --assume-aligned --emit c --no-fallback")
        self.assertRegex(done.stderr, "sm_86 only emulates .*sm_80 needs too much shared memory")

    def test_slow_code_that_is_left_gets_a_note(self):
        small = "-D BM=64 -D BN=64 -D BK=64 --assume-aligned"
        for words, note in [
            ("sparse_matmul --target 80 --emit c --no-fallback", "sm_100 .*`mma.sp.sync"),
            ("matmul -D T=i4 --target 80 --emit json", "sm_90 .*s4.s4.* compile for sm_90 too"),
            ("matmul --target 90 --cluster 2", "sm_120 and later .*multicast"),
        ]:
            self.assertRegex(tilec(f"compile {words} {small} --stages 2").stderr, f"note: {note}")
        self.assertEqual(tilec(f"compile matmul --target 80 {small}").stderr, "")

    @simulated
    def test_a_gpu_that_nothing_suits_is_told_why(self):
        launcher = built_in("matmul --target sm_80,sm_90a --no-fallback")
        with captured_stderr() as printed, Device("sm_86"):
            self.assertEqual(launcher.call("_load"), client.NO_MODULE)
        self.assertRegex(
            launcher.error(),
            r"capability 8.6: sm_90a is for other GPUs; sm_80 needs \d+ bytes of shared memory",
        )
        self.assertEqual(printed.text, "")

    @simulated
    def test_a_fallback_that_cannot_fit_serves_larger_gpus(self):
        tiles = "-D BM=256 -D BN=128 -D BK=256"
        done = tilec(f"compile matmul --target sm_90a {tiles} --assume-aligned --emit c")
        self.assertIn("warning: some later GPUs get no fallback for sm_90", done.stderr)
        words = f"matmul --target sm_90a {tiles} --assume-aligned"
        self.check_choices(words, {"sm_100": "sm_90 (fallback)"})

    @simulated
    def test_small_tensor_maps_are_mended_on_blackwell(self):
        def encode(real, address, *rest):
            status = real(address, *rest)
            words.append(c.c_uint64.from_address(address + 8))
            words[-1].value |= 1 << 21
            return status

        def launch(real, *arguments):
            bits.extend(word.value >> 21 & 1 for word in words)
            return real(*arguments)

        for gpu, wanted in [("sm_90a", {1}), ("sm_120", {0, 1})]:
            words, bits = [], []
            with Device(gpu) as device:
                changes = {"cuTensorMapEncodeTiled": encode, "cuLaunchKernel": launch}
                check_matmul(device, Spy(device, "matmul --target sm_90a", **changes), 128, 512, 8)
            self.assertEqual(set(bits), wanted)

    def test_an_old_driver_gets_older_ptx(self):
        def load(real, module, image, *rest):
            return 222 if b".version 8" in c.string_at(image) else real(module, image, *rest)

        with Device("sm_90a") as device:
            spy = Spy(device, cuModuleLoadDataEx=load, cuCtxGetId=None, cuLaunchKernelEx=None)
            check_matmul(device, spy)
            self.assertEqual(spy.target(), "sm_80")

    def test_a_lack_of_memory_does_not_choose_slower_code(self):
        results = [2]
        with Device("sm_90a") as device:
            spy = Spy(
                device, cuModuleLoadDataEx=lambda real, *x: results.pop() if results else real(*x)
            )
            self.assertEqual(spy.call("_load"), client.DRIVER)
            self.assertEqual(spy.target(), "sm_90a")

    @unittest.skipUnless(PTXAS, NO_PTXAS)
    def test_cubins_come_first(self):
        images = []

        def load(real, module, image, *rest):
            images.append(c.string_at(image, 4))
            return real(module, image, *rest)

        words = "matmul --target sm_90a --embed-cubins --no-fallback --assume-aligned"
        with unittest.mock.patch.dict("os.environ", TILEC_PTXAS=PTXAS), Device("sm_90a") as device:
            with captured_stderr() as printed:
                check_matmul(device, Spy(device, words, cuModuleLoadDataEx=load))
            # The simulator takes no cubin.
            self.assertEqual(images, [b"\x7fELF"] if IS_REAL else [b"\x7fELF", b"// G"])
            self.assertEqual(printed.text, "")
            done = tilec("compile matmul --target sm_30 --embed-cubins --emit c")
            self.assertIn("sm_30, which gets PTX alone", done.stderr)


class Contexts(unittest.TestCase):
    def in_new_context(self, device, ordinal, launcher):
        context = c.c_void_p()
        device.call("cuCtxCreate_v2", c.byref(context), 0, ordinal)
        for _ in range(3):
            check_matmul(device, launcher)
        target = launcher.target()
        device.call("cuCtxDestroy_v2", context)
        return target

    @simulated
    def test_threads_on_several_devices(self):
        gpus = ["sm_90a", "sm_61", "sm_80"]
        with Device(",".join(gpus)) as device, ThreadPoolExecutor(6) as pool:
            spy = Spy(device)
            targets = pool.map(lambda i: self.in_new_context(device, i % 3, spy), range(6))
            self.assertEqual(list(targets), gpus * 2)
        self.assertEqual(len(spy.arguments_of("cuModuleLoadDataEx")), 6)

    def test_a_slow_load_holds_up_no_other_context(self):
        has_begun, may_end, waits = threading.Event(), threading.Event(), []

        def load(real, *arguments):
            if threading.current_thread() is not threading.main_thread():
                has_begun.set()
                waits.append(may_end.wait(20))
            return real(*arguments)

        with Device("sm_90a") as device, ThreadPoolExecutor(1) as pool:
            spy = Spy(device, cuModuleLoadDataEx=load)
            other = pool.submit(self.in_new_context, device, 0, spy)
            has_begun.wait(20)
            check_matmul(device, spy)
            may_end.set()
            self.assertEqual((other.result(), waits), ("sm_90a", [True]))

    def test_a_context_in_the_place_of_a_destroyed_one(self):
        for _ in range(2):
            with Device("sm_90a") as device:
                check_matmul(device, built_in(FLEET))
                self.in_new_context(device, 0, built_in(FLEET))
                self.in_new_context(device, 0, built_in(FLEET))

    def test_a_primary_context_that_was_reset(self):
        with Device("sm_90a") as device:
            check_matmul(device, built_in(FLEET))
            device.call("cuDevicePrimaryCtxReset_v2", 0)
            self.assertEqual(built_in(FLEET).call("_unload"), 0)
            with Device(None):
                check_matmul(device, built_in(FLEET))

    def test_threads_with_no_context_share_the_primary_one(self):
        with Device("sm_90a") as device, ThreadPoolExecutor(4) as pool:
            spy = Spy(device)
            self.assertEqual(list(pool.map(lambda _: spy.call("_load"), range(8))), [0] * 8)
            check_matmul(device, spy)
            self.assertEqual(len(spy.arguments_of("cuModuleLoadDataEx")), 1)
            for _ in spy.arguments_of("cuDevicePrimaryCtxRetain"):
                device.call("cuDevicePrimaryCtxRelease_v2", 0)

    def test_unloading(self):
        with Device("sm_90a") as device:
            spy = Spy(device)
            self.assertEqual([spy.call(x) for x in ["_load", "_unload", "_unload"]], [0, 0, 0])
            self.assertEqual(len(spy.arguments_of("cuModuleUnload")), 1)
            check_matmul(device, spy)


class Launches(unittest.TestCase):
    def setUp(self):
        self.device = Device("sm_90a")
        self.addCleanup(self.device.__exit__)
        self.spy, self.stream = Spy(self.device), c.c_void_p()
        self.device.call("cuStreamCreate", c.byref(self.stream), 1)
        self.assertEqual(self.spy.call("_load"), 0)
        self.spy.calls.clear()

    def capture(self, *launches):
        graph, runnable = c.c_void_p(), c.c_void_p()
        self.device.call("cuStreamBeginCapture_v2", self.stream, 0)  # The strictest mode.
        try:
            for tensors in launches:
                self.spy(*tensors, launch=Launch(24, self.stream))
        finally:
            self.device.call("cuStreamEndCapture", self.stream, c.byref(graph))
        self.device.call("cuGraphInstantiateWithFlags", c.byref(runnable), graph, c.c_uint64(0))
        self.device.call("cuGraphDestroy", graph)
        return runnable

    def test_after_loading_a_graph_can_capture_it(self):
        for n in (64, 63):  # One for each entry.
            a, b, out = integers(200, n), integers(n, n) // 3, np.zeros((200, n), np.float16)
            first, second, middle, result = map(self.device.tensor, (a, b, out, out))
            runnable = self.capture((first, second, middle), (middle, second, result))
            np.testing.assert_array_equal(self.device.read(result, out), out)
            self.device.call("cuGraphLaunch", runnable, self.stream)
            np.testing.assert_array_equal(self.device.read(result, out), a.astype(float) @ b @ b)
            self.device.call("cuGraphExecDestroy", runnable)
        needed = {"cuCtxGetCurrent", "cuCtxGetId", "cuTensorMapEncodeTiled", "cuLaunchKernel"}
        self.assertEqual({name for name, _ in self.spy.calls}, needed)
        self.assertEqual(len({each[0] for each in self.spy.arguments_of("cuLaunchKernel")}), 2)

    @unittest.skipIf(IS_REAL, "a driver may let a module load during a capture")
    def test_without_loading_the_capture_fails(self):
        square = self.device.tensor(integers(8, 8))
        self.spy.call("_unload")
        with captured_stderr() as printed, self.assertRaisesRegex(DriverError, "901"):
            self.capture((square, square, square))
        self.assertIn("a module is loaded while a stream is being captured", printed.text)

    def test_an_empty_grid_launches_nothing(self):
        check_matmul(self.device, self.spy, m=0)
        self.assertEqual(self.spy.arguments_of("cuLaunchKernel"), [])

    @simulated
    def test_a_persistent_grid_has_the_clusters_that_fit(self):
        def blocks(size, sm_limit=0, **changes):
            words = f"matmul --target sm_90a --cluster {size} --assume-aligned --no-fallback"
            spy = Spy(self.device, words, cuLaunchKernel=lambda *_: 0, **changes)
            huge = client.Tensor(1 << 20, (8192, 8192), (8192, 1))
            spy(huge, huge, huge, launch=Launch(24, sm_limit=sm_limit))
            return spy.arguments_of("cuLaunchKernel")[0][1] & 0xFFFFFFFF

        # 132 SMs, in seven GPCs of 18 and one of 6.
        self.assertEqual([blocks(size) for size in (2, 4, 8)], [132, 116, 112])
        self.assertEqual([blocks(8, limit) for limit in (3, 23, 130)], [8, 16, 112])
        for no_answer in [None, lambda *_: 801]:
            self.assertEqual(blocks(8, cuOccupancyMaxActiveClusters=no_answer), 128)

    @unittest.skipUnless(IS_REAL, "the simulator would take minutes")
    def test_the_clusters_that_fit_compute_a_large_product(self):
        def ask(real, count, *rest):
            status = real(count, *rest)
            answers.append(c.c_int.from_address(count).value)
            return status

        for size in (2, 4, 8):
            words = f"matmul --target sm_90a --cluster {size} --assume-aligned --no-fallback"
            answers, spy = [], Spy(self.device, words, cuOccupancyMaxActiveClusters=ask)
            for m in (4096, 4200):  # Whole clusters of tiles, and then not.
                check_matmul(self.device, spy, m=m, k=136, n=4096)
            blocks = {each[1] & 0xFFFFFFFF for each in spy.arguments_of("cuLaunchKernel")}
            self.assertEqual(blocks, {size * answer for answer in answers})
            print(f"clusters of {size}: {blocks.pop()} blocks")

    def test_options(self):
        check_matmul(self.device, self.spy, m=1200, launch=Launch(0, None, 0, 3))
        self.assertEqual(self.spy.arguments_of("cuLaunchKernel")[0][1] & 0xFFFFFFFF, 2)
        check_matmul(self.device, self.spy, launch=Launch(16, None, 1))  # Before flags were.
        self.assertEqual(self.spy.arguments_of("cuLaunchKernelEx"), [])
        check_matmul(self.device, self.spy, launch=Launch(32, None, 1))  # With a later member.
        self.assertEqual(len(self.spy.arguments_of("cuLaunchKernelEx")), 1)
        for unknown in [Launch(32, later=1), Launch(24, flags=2), Launch(1 << 40)]:
            with self.assertRaisesRegex(AssertionError, "not known"):
                check_matmul(self.device, self.spy, launch=unknown)


main()
