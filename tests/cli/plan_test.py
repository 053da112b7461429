"""`--emit json` holds all that a launch needs: examples/python launches from it alone."""

import ctypes
import json
import math
import re
import shlex
import sys
from pathlib import Path
from types import SimpleNamespace

import jsonschema
import ml_dtypes
import numpy as np

from harness import BACK_ENDS, ROOT, SIMULATOR, FolderTest, main, tilec
from sim.surroundings import PYTHON

sys.path.append(str(ROOT / "examples/python"))
import scalars
from launch import Driver, Launch, Module, Tensor

SCHEMA = json.loads((ROOT / "docs/launch-plan.schema.json").read_text())

# The first release wrote this plan of this source. It stands for those that users have: keep it.
STORED = json.loads(Path(__file__).with_name("plan_version_1.json").read_text())
SCALE = """kernel scale<B = 128>(x: f16[M, N], by: f16, out y: f16[M, N])
grid (i < M, j < cdiv(N, B)) { require N % 2 == 0; y[i, j*B +: B] = x[i, j*B +: B] * by }"""


def plan_of(words, source=None):
    return json.loads(tilec(f"compile {words} --emit json", input=source).stdout)


def closed(schema):
    """The schema, refusing the keys that it does not describe."""
    if isinstance(schema, list):
        return [closed(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    extra = {"additionalProperties": False} if "properties" in schema else {}
    return {key: closed(value) for key, value in schema.items()} | extra


class Schema(FolderTest):
    validator = jsonschema.Draft202012Validator(closed(SCHEMA))

    def test_real_plans_meet_it(self):
        self.validator.check_schema(SCHEMA)
        self.validator.validate(STORED)
        self.validator.validate(plan_of("matmul --target sm_90a --plans 3 --transposed b"))
        self.validator.validate(plan_of("attention --target sm_90a -D D=64 -D H=2"))
        self.validator.validate(
            plan_of("- --target sm_10", SCALE.replace("N % 2 == 0", "by < inf"))
        )
        for example in sorted(ROOT.glob("examples/*.tile"))[::3]:
            self.validator.validate(plan_of(f"'{example}' --target sm_80"))

    def test_it_refuses_damaged_plans(self):
        for old, new in [
            ('"version": 1', '"version": 2'),
            ('"kind": "stride"', '"kind": "tensor_map"'),
            ('"op": "remainder"', '"op": "dot"'),
            ('"threads"', '"warps"'),
        ]:
            damaged = json.loads(json.dumps(STORED).replace(old, new))
            self.assertFalse(jsonschema.Draft202012Validator(SCHEMA).is_valid(damaged), new)

    def test_it_and_the_example_know_every_op_and_type(self):
        table = (ROOT / "ir/ops.def").read_text()
        ops = re.findall(r'"(\w+)", +\d, (?:ELEMENTWISE|COMPARISON|FUNCTION),', table)
        ops.remove("bitcast")  # The checker refuses it in what a launcher evaluates.
        self.assertCountEqual(SCHEMA["$defs"]["op"]["enum"], ops)
        self.assertCountEqual(scalars.OPS, ops)
        types = re.findall(r'\{"(\w+)",', (ROOT / "support/number.c").read_text())
        self.assertCountEqual(SCHEMA["$defs"]["type"]["enum"], types)
        self.assertCountEqual([*scalars.INTEGERS, *scalars.FLOATS, "bool", "f64"], types)

    def test_the_manual_names_every_key(self):
        manual = (ROOT / "docs/launch-plan.md").read_text()
        for keys in re.findall(r'"required": (\[.*?\])', json.dumps(SCHEMA)):
            self.assertEqual([key for key in json.loads(keys) if f"`{key}`" not in manual], [])

    def test_a_kernel_is_still_described_as_it_was(self):
        (now,), (then,) = plan_of("- --target sm_61", SCALE)["kernels"], STORED["kernels"]
        for key in then.keys() - {"entries"}:
            self.assertEqual(now[key], then[key])


class Plan(FolderTest):
    @classmethod
    def setUpClass(cls):
        cls.driver, context = Driver(str(SIMULATOR)), ctypes.c_void_p()
        cls.driver.call("cuInit", 0)
        cls.driver.call("tilecSimSetTarget", b"sm_90a")
        cls.driver.call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
        cls.driver.call("cuCtxSetCurrent", context)
        cls.random = np.random.default_rng(0)

    def load(self, words, source=None):
        return Module(self.driver, plan_of(words, source))

    def upload(self, array):
        address, size = ctypes.c_uint64(), ctypes.c_size_t(array.nbytes)
        self.driver.call("cuMemAlloc_v2", ctypes.byref(address), size)
        self.driver.call("cuMemcpyHtoD_v2", address, array.ctypes, size)
        strides = tuple(stride // array.itemsize for stride in array.strides)
        return Tensor(address.value, array.shape, strides)

    def download(self, tensor, element=np.float16):
        array = np.empty(tensor.shape, element)
        address, size = ctypes.c_uint64(tensor.address), ctypes.c_size_t(array.nbytes)
        self.driver.call("cuCtxSynchronize")
        self.driver.call("cuMemcpyDtoH_v2", array.ctypes, address, size)
        return array

    def integers(self, *shape):
        return self.random.integers(-3, 4, shape).astype(np.float16)

    def test_matmul_through_each_entry(self):
        for target in BACK_ENDS:
            module = self.load(f"matmul --target {target}")
            entries = module.plan["kernels"][0]["plans"][0]["entries"]
            for (m, n, k), entry in [((130, 72, 40), entries[0]), ((3, 5, 7), entries[-1])]:
                a, b, c = self.integers(m, k), self.integers(k, n), self.upload(self.integers(m, n))
                launch = Launch(module, {"a": self.upload(a), "b": self.upload(b), "c": c})
                launch()
                self.assertIs(launch.entry, entry)
                np.testing.assert_array_equal(self.download(c), a @ b)

    def test_a_packed_row_ends_in_zeros(self):
        source = "kernel k(out y: u4[M, N]) grid (i < M) { y[i, 0 +: 8] = u4(iota(8) + i + 1) }"
        for target in BACK_ENDS:
            raw = self.upload(np.full((2, 4), 0xEE, np.uint8))
            y = Tensor(raw.address, (2, 5), (8, 1))
            Launch(self.load(f"- --target {target}", source), {"y": y})()
            wanted = [[0x21, 0x43, 0x05, 0xEE], [0x32, 0x54, 0x06, 0xEE]]
            self.assertEqual(self.download(raw, np.uint8).tolist(), wanted)

    def test_a_persistent_grid_has_the_clusters_that_fit(self):
        huge = Tensor(1 << 20, (8192, 8192), (8192, 1))
        for size, blocks in [(1, 132), (4, 116), (8, 112)]:
            module = self.load(f"matmul --target sm_90a --cluster {size} --assume-aligned")
            self.assertEqual(Launch(module, dict.fromkeys("abc", huge)).blocks, blocks)

    def test_attention_with_a_scalar_and_a_requirement(self):
        module = self.load("attention --target sm_90a -D D=64")
        q, k, v = (
            self.integers(1, 2, 9, 64),
            self.integers(1, 1, 20, 64),
            self.integers(1, 1, 20, 64),
        )
        tensors = {name: self.upload(x) for name, x in dict(q=q, k=k, v=v, o=q).items()}
        Launch(module, tensors | {"scale": 0.03})(dependent=True)
        shares = np.exp(q.astype(float) @ k.swapaxes(2, 3) * 0.03)
        wanted = shares / shares.sum(3, keepdims=True) @ v
        np.testing.assert_allclose(self.download(tensors["o"]), wanted, atol=3e-3)

        three = self.upload(self.integers(1, 3, 20, 64))
        with self.assertRaisesRegex(ValueError, "H % G == 0"):
            Launch(module, tensors | {"scale": 1.0, "k": three, "v": three})

    def test_the_plan_describes_the_kernel(self):
        plan = plan_of("matmul --target 8.0 -D K=64")
        (kernel,) = plan["kernels"]
        self.assertIn(f".version {plan['ptx_version']}\n.target {plan['target']}", plan["ptx"])
        self.assertIn({"name": "T", "value": "f16", "auto": False}, kernel["constants"])
        self.assertIn({"name": "K", "parameter": "a", "axis": 1, "fixed": 64}, kernel["dimensions"])
        self.assertEqual([each["direction"] for each in kernel["parameters"]], ["in", "in", "out"])

    def test_the_stored_plan_launches(self):
        x, y = self.integers(3, 200), self.upload(self.integers(3, 200))
        Launch(Module(self.driver, STORED), {"x": self.upload(x), "by": 1.5, "y": y})()
        np.testing.assert_array_equal(self.download(y), x * 1.5)

    def test_packed_tensors(self):
        module = self.load("matmul --target sm_90a -D T=i4")
        entries = module.plan["kernels"][0]["plans"][0]["entries"]
        for (m, n, k), entry in [((70, 96, 160), entries[0]), ((3, 16, 48), entries[-1])]:
            a, b = (self.integers(*shape).astype(np.int8) for shape in [(m, k), (k, n)])
            tensors = {"c": self.upload(np.zeros((m, n), np.int32))}
            for name, x in dict(a=a, b=b).items():
                packed = self.upload(x[:, ::2] & 15 | x[:, 1::2] << 4)
                tensors[name] = Tensor(packed.address, x.shape, x.strides)
            launch = Launch(module, tensors)
            launch()
            self.assertIs(launch.entry, entry)
            np.testing.assert_array_equal(self.download(tensors["c"], np.int32), a.astype(int) @ b)

    def test_scalars_of_each_type_reach_the_kernel_and_the_grid(self):
        given = dict(bool=True, i8=-5, u8=200, i16=-300, i32=-(2**20), f16=0.1, bf16=0.1, f32=0.1)
        given |= dict(tf32=0.1, f64=0.1, e4m3=-0.3, e5m2=0.3, e8m0=0.3, u16=2**16 - 1, u32=2**31)
        parameters = ", ".join(f"s_{name}: {name}" for name in given)
        stores = "; ".join(f"y[i, {j}] = f64(s_{name})" for j, name in enumerate(given))
        extent = "i32(sqrt(f32(s_u8)) * f32(s_bf16)) + i32(s_u8 + s_u8 == 144)"
        source = f"kernel k({parameters}, out y: f64[M, N]) grid (i < {extent}) {{ {stores} }}"
        y = self.upload(np.zeros((3, len(given))))
        arguments = {f"s_{name}": number for name, number in given.items()}
        Launch(self.load("- --target sm_80", source), arguments | {"y": y})()
        row = [scalars.cast(name, number) for name, number in given.items()]
        np.testing.assert_array_equal(self.download(y, np.float64), [row, row, [0] * len(row)])

    def test_small_floats_round_as_in_ml_dtypes(self):
        sizes = np.ldexp(np.arange(64, 128)[:, None], np.arange(-24, 2)).ravel()
        types = {"bf16": "bfloat16", "e4m3": "float8_e4m3fn", "e5m2": "float8_e5m2"}
        for element, name in types.items():
            numbers = np.concatenate([sizes, -sizes, [0, math.nan]])
            packed = b"".join(scalars.pack(element, float(number)) for number in numbers)
            self.assertEqual(packed, numbers.astype(getattr(ml_dtypes, name)).tobytes())
        self.assertEqual([scalars.cast(each, 1e39) for each in types], [math.inf, 448, 57344])

    def test_the_tensors_of_other_libraries(self):
        """Neither PyTorch nor CuPy runs on the simulator, so these only have their interfaces."""
        x, y = self.integers(4, 16), self.upload(self.integers(4, 8))
        interface = {"data": (self.upload(x).address, False), "typestr": "<f2", "version": 3}
        cupy = SimpleNamespace(
            __cuda_array_interface__=interface | {"shape": (4, 8), "strides": x.strides}
        )
        torch = SimpleNamespace(is_cuda=True, shape=[4, 8], data_ptr=lambda: y.address)
        torch.element_size, torch.stride = lambda: 2, lambda: y.strides
        Launch(Module(self.driver, STORED), {"x": cupy, "by": 2, "y": torch})()
        np.testing.assert_array_equal(self.download(y), x[:, :8] * 2)

    def test_wrong_arguments(self):
        module, good = self.load("- --target sm_61 -D M=4", SCALE), Tensor(256, (4, 8), (8, 1))
        floats = {"data": (256, False), "shape": (4, 8), "typestr": "<f4"}
        for change, message in [
            ({"z": 1}, "takes x, by, y"),
            ({"x": self.integers(4, 8)}, "x must be a tensor on the GPU"),
            ({"x": SimpleNamespace(__cuda_array_interface__=floats)}, "x must hold f16"),
            ({"x": Tensor(256, (4,), (1,))}, "x must have 2 axes"),
            ({"y": Tensor(256, (4, 8), (1, 4))}, "axis of y must be contiguous"),
            (dict.fromkeys("xy", Tensor(256, (5, 8), (8, 1))), r"x must have the shape \(4, 8\)"),
        ]:
            with self.assertRaisesRegex((TypeError, ValueError), message):
                Launch(module, {"x": good, "by": 1, "y": good} | change)

    def test_the_example_program(self):
        program = shlex.join([*PYTHON, str(ROOT / "examples/python/matmul.py")])
        tilec("compile matmul --target sm_90a -o matmul.json")
        done = tilec(f"sim --target sm_90a -- {program} matmul.json")
        self.assertEqual(done.stdout, "matmul on driver memory: right\n")
        done = tilec(f"sim --target sm_80 -- {program} matmul.json", 1)
        self.assertIn("matmul.py: cuModuleLoadDataEx", done.stderr)


if __name__ == "__main__":
    main()
