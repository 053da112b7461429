"""Turns a workload into the call that tilec's launch plan makes of it on a device."""

import ctypes
import functools
import json
import math
import os
import re
import shlex
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from calls import Buffer, Call, Json
from device import Device
from workloads import Workload

# isort: split
import launch  # device.py has put these on the path.
import scalars

ROOT = Path(__file__).resolve().parents[2]
ALIGNED_ADDRESS = 1 << 40


class Refusal(Exception):
    """tilec does not compile a workload, or its plan does not take the sizes."""


def default_program() -> Path:
    packed = ROOT / "bin/tilec"
    return packed if packed.exists() else ROOT / "build/bin/tilec"


@functools.cache
def compile_plan(tilec: Path, words: str) -> Json:
    command = [str(tilec), "compile", *shlex.split(words), "--emit", "json"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    if done.returncode:
        errors = re.findall(r"error: (.*)", done.stderr)
        raise Refusal(errors[0] if errors else f"tilec ended with {done.returncode}")
    plan: Json = json.loads(done.stdout)
    return plan


def compile_shared(tilec: Path, commands: list[str]) -> None:
    """Compiles the plans that several tasks need, so that their processes start with them."""
    shared = [words for words, count in Counter(commands).items() if count > 1]
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        for words in shared:  # A refusal is met again, by each task.
            threads.submit(compile_plan, tilec, words)


def only_entry(ptx: str, name: str) -> str:
    """Without the other entries, which a driver would take time to assemble."""
    entry = re.compile(r"^\.visible \.entry (\w+)\(.*?^}\n", re.MULTILINE | re.DOTALL)
    return entry.sub(lambda found: found[0] if found[1] == name else "", ptx)


class Description(launch.Launch):
    """A launch that writes its parameters down, and has no memory behind its tensors."""

    def __init__(self, device: Device, plan: Json, arguments: dict[str, Any]) -> None:
        self.device = device
        self.described: list[Json] = []
        super().__init__(launch.Module(device, plan), arguments)

    def bind(self, module: launch.Module, ptx: str, entry: Json) -> None:
        self.ptx = only_entry(ptx, entry["name"])
        super().bind(self.device.module, self.ptx, entry)

    def fill(self, slot: Json) -> Any:
        if slot["kind"] == "address":
            self.described.append({"buffer": slot["name"]})
        elif slot["kind"] == "tensor_map":
            self.described.append({"buffer": slot["name"], "map": self.describe_map(slot)})
        else:
            size = -1 if slot["kind"] == "scalar" else None  # A string buffer ends in a zero.
            self.described.append({"bytes": bytes(super().fill(slot))[:size].hex()})
        return ctypes.c_int()

    def describe_map(self, slot: Json) -> Json:
        extents, strides = self.map_axes(slot["name"])
        shape = {"extents": extents, "strides": strides, "box": slot["box"][::-1]}
        return shape | {"data_type": slot["data_type"], "swizzle": slot["swizzle"]}


def describe(device: Device, tilec: Path, workload: Workload, flags: str) -> Call:
    plan = compile_plan(tilec, f"{workload.source} {flags}")
    kernel = plan["kernels"][0]
    fixed = {each["name"]: each["fixed"] for each in kernel["dimensions"] if each["fixed"]}
    values = scalars.evaluate(kernel["values"], fixed | workload.sizes)
    arguments: dict[str, Any] = {}
    buffers = {}
    for parameter in kernel["parameters"]:
        name, shape = parameter["name"], tuple(values[i] for i in parameter["shape"])
        if not shape:
            arguments[name] = workload.sizes[name]
            continue
        strides = tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
        arguments[name] = launch.Tensor(ALIGNED_ADDRESS, shape, strides)
        size = math.prod(shape) * parameter["element_bits"] // 8
        buffers[name] = Buffer(size, parameter["type"], workload.tables.get(name, []))
    try:
        made = Description(device, plan, arguments)
    except ValueError as error:
        raise Refusal(str(error)) from None
    entry = made.entry
    sizes = ([made.blocks, 1, 1], entry["threads"], entry["shared_bytes"])
    return Call(made.ptx, entry["name"], *sizes, buffers, made.described, made.split)


def least_bytes(tilec: Path, workload: Workload, flags: str, call: Call) -> int:
    """What must cross the memory bus: each tensor once, and twice if it is read and written."""
    parameters = compile_plan(tilec, f"{workload.source} {flags}")["kernels"][0]["parameters"]
    both = {each["name"] for each in parameters if each["direction"] == "inout"}
    return sum(buffer.size * (1 + (name in both)) for name, buffer in call.buffers.items())
