"""Makes calls on a GPU, or on the simulator in its place, through the driver API alone."""

import contextlib
import ctypes
import functools
import os
import struct
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random
from typing import Any

from calls import Buffer, Call, Json

sys.path.append(str(Path(__file__).resolve().parents[2] / "examples/python"))
import launch
import scalars

SM_COUNT, L2_BYTES, MAJOR, MINOR, MOST_SHARED_BYTES = 16, 38, 75, 76, 97
PATTERN_ELEMENTS = 16 * 8191  # Rows of a tensor seldom repeat with such a period.
PATTERN_SHIFT = 8008  # Bytes, from one buffer to the next, lest each query equal a key.

Start = Callable[[], object]  # Queues one launch.


def loads(gpu: int, target: str) -> bool:
    """An `a` target loads on its own GPU alone, and an `f` target within its family."""
    number, suffix = int(target.strip("sm_af")), target[-1]
    if suffix == "a":
        return number == gpu
    return number <= gpu and (suffix != "f" or number // 10 == gpu // 10)


@functools.cache
def random_pattern(element: str) -> bytes:
    """Normal numbers, or random bits for an integer or e2m1. The power drawn depends on them."""
    random = Random(0)
    if element not in scalars.FLOATS or element == "e2m1":
        return random.randbytes(PATTERN_ELEMENTS)
    samples = [random.gauss(0, 1) for _ in range(4096)]
    numbers = [scalars.pack(element, abs(each) if element == "e8m0" else each) for each in samples]
    return b"".join(random.choices(numbers, k=PATTERN_ELEMENTS))


class Device(launch.Driver):
    """The first device of a driver, with its primary context current."""

    def __init__(self, path: str = "libcuda.so.1", card: str = "") -> None:
        """The simulator presents the card, if one is named. Its events give predicted time."""
        super().__init__(path)
        self.is_simulator = hasattr(self.library, "tilecSimSetTarget")
        settings = {"TILEC_SIM_TIME": "quiet", "TILEC_SIM_TIME_ONLY": "1"}
        added = {name: value for name, value in settings.items() if name not in os.environ}
        os.environ.update(added)
        try:
            self.call("cuInit", 0)
        finally:  # Or `tilec verify` would inherit them.
            for name in added:
                del os.environ[name]
        if card:
            self.call("tilecSimSetTarget", card.encode())
        self.module = launch.Module(self, {"format": "tilec-launch-plan", "version": 1})
        context = ctypes.c_void_p()
        self.call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
        self.call("cuCtxSetCurrent", context)
        self.events = ctypes.c_void_p(), ctypes.c_void_p()
        for event in self.events:
            self.call("cuEventCreate", ctypes.byref(event), 0)

    def close(self) -> None:
        self.call("cuCtxSetCurrent", None)
        self.call("cuDevicePrimaryCtxRelease_v2", 0)

    def attribute(self, which: int) -> int:
        value = ctypes.c_int()
        self.call("cuDeviceGetAttribute", ctypes.byref(value), which, 0)
        return value.value

    @property
    def name(self) -> str:
        text = ctypes.create_string_buffer(256)
        self.call("cuDeviceGetName", text, len(text), 0)
        return text.value.decode()

    @property
    def capability(self) -> int:
        return 10 * self.attribute(MAJOR) + self.attribute(MINOR)

    @contextlib.contextmanager
    def allocate(self, size: int) -> Iterator[int]:
        address = ctypes.c_uint64()
        self.call("cuMemAlloc_v2", ctypes.byref(address), ctypes.c_size_t(size))
        try:
            yield address.value
        finally:
            self.library.cuMemFree_v2(address)  # Its failure must not hide a launch's own.

    def clear(self, address: int, size: int) -> None:
        self.call("cuMemsetD8_v2", ctypes.c_uint64(address), 0, ctypes.c_size_t(size))

    def upload(self, address: int, data: bytes) -> None:
        self.call("cuMemcpyHtoD_v2", ctypes.c_uint64(address), data, ctypes.c_size_t(len(data)))

    def fill(self, address: int, buffer: Buffer, most_random_bytes: int, shift: int) -> None:
        if buffer.table:
            code = "f" if buffer.element == "f32" else "i"
            self.upload(address, struct.pack(f"{len(buffer.table)}{code}", *buffer.table))
        elif not buffer.element:
            self.clear(address, buffer.size)
        elif size := min(buffer.size, most_random_bytes):
            pattern = random_pattern(buffer.element)
            pattern = (pattern[shift:] + pattern[:shift])[:size]
            self.upload(address, pattern)
            filled = len(pattern)
            while filled < size:
                ends = ctypes.c_uint64(address + filled), ctypes.c_uint64(address)
                self.call("cuMemcpyDtoD_v2", *ends, ctypes.c_size_t(min(filled, size - filled)))
                filled *= 2

    @contextlib.contextmanager
    def place(self, call: Call, most_random_bytes: int) -> Iterator[dict[str, int]]:
        """The addresses of a fresh set of the call's buffers."""
        with contextlib.ExitStack() as stack:
            addresses = {}
            for index, (name, buffer) in enumerate(call.buffers.items()):
                addresses[name] = stack.enter_context(self.allocate(buffer.size))
                self.fill(addresses[name], buffer, most_random_bytes, index * PATTERN_SHIFT)
            yield addresses

    def encode(self, parameter: Json, addresses: dict[str, int]) -> Any:
        if "bytes" in parameter:
            return ctypes.create_string_buffer(bytes.fromhex(parameter["bytes"]))
        address = ctypes.c_uint64(addresses[parameter["buffer"]])
        if not (shape := parameter.get("map")):
            return address
        room = ctypes.create_string_buffer(2 * launch.MAP_BYTES)
        offset = -ctypes.addressof(room) % launch.MAP_BYTES
        tensor_map = (ctypes.c_char * launch.MAP_BYTES).from_buffer(room, offset)
        rank = len(shape["extents"])
        wide, narrow = ctypes.c_uint64 * rank, ctypes.c_uint32 * rank
        self.call(
            "cuTensorMapEncodeTiled",
            *(tensor_map, shape["data_type"], rank, address),
            *(wide(*shape["extents"]), wide(*shape["strides"])),
            *(narrow(*shape["box"]), narrow(*[1] * rank)),
            *(0, shape["swizzle"], launch.L2_PROMOTION_128, 0),
        )
        return tensor_map

    def bind(self, call: Call, addresses: dict[str, int], is_dependent: bool = False) -> Start:
        """A dependent launch may start before the one before it has ended."""
        function, module = ctypes.c_void_p(), self.module.load(call.ptx)
        self.call("cuModuleGetFunction", ctypes.byref(function), module, call.entry.encode())
        self.call("cuFuncSetAttribute", function, launch.MAX_DYNAMIC_SHARED, call.shared_bytes)
        values = [self.encode(parameter, addresses) for parameter in call.parameters]
        sizes = (*call.grid, call.threads, 1, 1, call.shared_bytes)
        attributes = launch.launch_attributes(is_dependent, call.split)
        config = launch.LaunchConfig(sizes, None, b"".join(attributes), len(attributes))

        def start() -> None:
            pointers = (ctypes.c_void_p * len(values))(*map(ctypes.addressof, values))
            self.call("cuLaunchKernelEx", ctypes.byref(config), function, pointers, None)

        return start

    def seconds(self, starts: list[Start]) -> float:
        """The mean time of these launches, one after another."""
        first, last = self.events
        self.call("cuEventRecord", first, None)
        for start in starts:
            start()
        self.call("cuEventRecord", last, None)
        self.call("cuEventSynchronize", last)
        milliseconds = ctypes.c_float()
        self.call("cuEventElapsedTime", ctypes.byref(milliseconds), first, last)
        return milliseconds.value / 1000 / len(starts)
