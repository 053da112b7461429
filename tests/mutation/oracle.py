"""Decides whether a mutant changes a result, with no help from `tilec verify` or the evaluator.

The mutant and the original run on the simulator, on the problems of problems.py. A result has
changed if the mutant meets a hazard, if any byte outside the outputs' elements differs, if an
integer differs, or if a float differs by more than rounding. That is by more than two units in the
last place of the kernel's narrowest float type, of the element's size plus its row's root mean
square; or by being NaN or infinite where the other is not.
"""

import enum
import re
import sys
from dataclasses import dataclass

import numpy as np

from harness import ROOT, SIMULATOR
from mutation.problems import TYPES, Tensor, draw_problems
from sim.cuda_client import DriverError, Gpu, captured_stderr

sys.path.append(str(ROOT / "examples/python"))
import launch

ROUNDING_UNITS = 2


class Effect(enum.Enum):
    REFUSED = "does not load"
    NONE = "changes no bit"
    ROUNDING = "stays within rounding"
    NUMBERS = "gives wrong numbers"
    HAZARD = "meets a hazard"


@dataclass
class Finding:
    effect: Effect
    evidence: str = ""


def first_hazard(messages):
    found = re.search(r"^tilec sim: error: (.*?) in kernel", messages, re.MULTILINE)
    return found and found[1]


def run(gpu, module, problem):
    """The bytes of each tensor's allocation after a launch."""
    arguments, addresses = dict(problem.arguments), {}
    for name, tensor in problem.arguments.items():
        if isinstance(tensor, Tensor):
            addresses[name] = gpu.upload(tensor.memory)
            strides = tuple(stride // tensor.dtype.itemsize for stride in tensor.strides)
            start = addresses[name].value + tensor.offset
            arguments[name] = launch.Tensor(start, tensor.shape, strides)
    call = launch.Launch(module, arguments)
    if call.blocks and call.entry["persistent"]:
        call.blocks = min(call.blocks, problem.blocks * call.entry["cluster"])
    call()
    gpu.call("cuCtxSynchronize")
    memories = {}
    for name, address in addresses.items():
        memories[name] = gpu.download(address, problem.arguments[name].memory.size)
        gpu.call("cuMemFree_v2", address)
    return memories


def beyond_rounding(wanted, got, precision):
    """Which elements differ by more than rounding. `precision` is a numpy.finfo."""
    if np.issubdtype(wanted.dtype, np.integer):
        return wanted != got
    wanted, got = wanted.astype(float), got.astype(float)
    sizes = np.where(np.isfinite(wanted), np.abs(wanted), 0)
    typical = np.sqrt(np.mean(sizes**2, axis=-1, keepdims=True))
    unit = float(precision.eps) * (sizes + typical) + float(precision.smallest_subnormal)
    return ~np.isclose(got, wanted, rtol=0, atol=ROUNDING_UNITS * unit, equal_nan=True)


def compare(name, tensor, wanted_bytes, got_bytes, precision):
    if np.array_equal(wanted_bytes, got_bytes):
        return Finding(Effect.NONE)
    wanted, got = tensor.view(wanted_bytes), tensor.view(got_bytes)
    surroundings = got_bytes.copy()
    if tensor.is_output:
        tensor.view(surroundings)[...] = wanted
    if not np.array_equal(surroundings, wanted_bytes):
        return Finding(Effect.NUMBERS, f"a stray write in or around {name}")
    with np.errstate(invalid="ignore"):
        wrong = np.argwhere(beyond_rounding(wanted, got, precision)).tolist()
    if not wrong:
        return Finding(Effect.ROUNDING)
    first = tuple(wrong[0])
    return Finding(
        Effect.NUMBERS,
        f"{name}{wrong[0]} is {got[first]:.6g}, not {wanted[first]:.6g}; "
        f"{len(wrong)} of {wanted.size} are wrong",
    )


class Oracle:
    """Judges the mutants of one entry."""

    def __init__(self, plan, entry, rounds=1, seed=""):
        (kernel,) = plan["kernels"]
        alone = {key: value for key, value in kernel.items() if key != "plans"}
        self.plan = plan | {"kernels": [alone | {"entries": [entry]}]}
        self.problems = list(draw_problems(kernel, entry, rounds, seed))
        types = (TYPES[parameter["type"]] for parameter in kernel["parameters"])
        floats = [np.finfo(each) for each in types if np.issubdtype(each, np.floating)]
        self.precision = max(floats, key=lambda each: each.eps, default=None)
        self.originals = {}

    def original(self, gpu, index):
        """What the unchanged code leaves. It is run when first needed, and must meet no hazard."""
        if index not in self.originals:
            self.originals[index] = run(gpu, self.load(self.plan["ptx"]), self.problems[index])
        return self.originals[index]

    def load(self, ptx):
        module = launch.Module(launch.Driver(str(SIMULATOR)), self.plan | {"ptx": ptx})
        module.load(ptx)
        return module

    def try_problems(self, gpu, ptx):
        try:
            module = self.load(ptx)
        except RuntimeError as error:
            return Finding(Effect.REFUSED, str(error))
        mildest = Effect.NONE
        for index, problem in enumerate(self.problems):
            wanted = self.original(gpu, index)
            try:
                got = run(gpu, module, problem)
            except DriverError:
                return Finding(Effect.HAZARD, problem.description)
            for name, memory in got.items():
                tensor = problem.arguments[name]
                finding = compare(name, tensor, wanted[name], memory, self.precision)
                if finding.effect == Effect.NUMBERS:
                    return Finding(Effect.NUMBERS, f"{problem.description}: {finding.evidence}")
                if finding.effect == Effect.ROUNDING:
                    mildest = Effect.ROUNDING
        return Finding(mildest)

    def judge(self, ptx):
        with Gpu(SIMULATOR, self.plan["target"]) as gpu, captured_stderr() as captured:
            finding = self.try_problems(gpu, ptx)
        if finding.effect == Effect.HAZARD:
            finding.evidence += f": {first_hazard(captured.text)}"
        return finding
