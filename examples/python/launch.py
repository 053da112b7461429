"""Launches a kernel from `tilec compile --emit json`, with nothing but ctypes and the driver.

The caller makes a context current first, as PyTorch does with its first tensor on the GPU.
docs/launch-plan.md lists the steps, and matmul.py beside this file is a whole program.
"""

import ctypes
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import scalars

Json = dict[str, Any]

SM_COUNT, MOST_SHARED, MAX_DYNAMIC_SHARED, L2_PROMOTION_128 = 16, 97, 8, 2
JIT_ERROR_LOG, JIT_ERROR_LOG_SIZE = 5, 6
CLUSTER_DIMENSION, OVERLAP = 4, 6
MAP_BYTES = 128
MOST_ELEMENTS, MOST_POINTS = 2**30, 0x7FFF0000
SPLITS, MOST_SPLIT_WAVES = (2, 3, 4, 6, 8), 4


@dataclass(frozen=True)
class Tensor:
    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # In elements.


def as_tensor(given: Any, parameter: Json) -> Tensor:
    """Takes a Tensor, a PyTorch tensor, or an array with CUDA's interface, such as CuPy's."""
    if isinstance(given, Tensor):
        return given
    if getattr(given, "is_cuda", False):  # PyTorch's own interface lacks the types that NumPy does.
        size = given.element_size()
        tensor = Tensor(given.data_ptr(), tuple(given.shape), given.stride())
    elif interface := getattr(given, "__cuda_array_interface__", None):
        size, shape = int(interface["typestr"][2:]), tuple(interface["shape"])
        dense = [size * math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
        strides = tuple(stride // size for stride in interface.get("strides") or dense)
        tensor = Tensor(interface["data"][0], shape, strides)
    else:
        raise TypeError(f"{parameter['name']} must be a tensor on the GPU")
    if 8 * size != parameter["element_bits"]:
        raise TypeError(f"{parameter['name']} must hold {parameter['type']}, not {size}-byte items")
    return tensor


class LaunchConfig(ctypes.Structure):
    _fields_ = [
        ("sizes", ctypes.c_uint * 7),
        ("stream", ctypes.c_void_p),
        ("attributes", ctypes.c_char_p),
        ("attribute_count", ctypes.c_uint),
    ]


def launch_attribute(kind: int, *numbers: int) -> bytes:
    """A CUlaunchAttribute."""
    return bytes((ctypes.c_uint32 * 18)(kind, 0, *numbers))


def launch_attributes(overlaps: bool, split: int) -> list[bytes]:
    attributes = [launch_attribute(OVERLAP, 1)] if overlaps else []
    return attributes + ([launch_attribute(CLUSTER_DIMENSION, split, 1, 1)] if split > 1 else [])


class Driver:
    def __init__(self, path: str = "libcuda.so.1") -> None:
        self.library = ctypes.CDLL(path)

    def call(self, name: str, *arguments: object) -> None:
        if result := getattr(self.library, name)(*arguments):
            text = ctypes.c_char_p()
            self.library.cuGetErrorString(result, ctypes.byref(text))
            raise RuntimeError(f"{name}: {(text.value or b'error').decode()} ({result})")


def check_tensor(name: str, tensor: Tensor, shape: tuple[int, ...], bits: int) -> None:
    if tensor.shape != shape or max(shape) > MOST_ELEMENTS:
        raise ValueError(f"{name} must have the shape {shape}, with no extent above 2^30")
    if 0 not in shape and any(stride % 8 for stride in outer_strides(tensor, bits)):
        raise ValueError(f"the rows of {name} must start on a byte")


def has_contiguous_rows(tensor: Tensor) -> bool:
    return 0 in tensor.shape or tensor.shape[-1] == 1 or tensor.strides[-1] == 1


def transposed(tensor: Tensor) -> Tensor:
    shape, strides = ((*each[:-2], each[-1], each[-2]) for each in (tensor.shape, tensor.strides))
    return Tensor(tensor.address, shape, strides)


@dataclass(frozen=True)
class Work:
    points: int
    steps: int
    size: float  # The bytes of all the tensors.
    outside_rows: int
    sms: int


def estimate(entry: Json, work: Work, split: int) -> float:
    """The microseconds by which plans are compared."""
    times, resident, sms = entry["times"], entry["blocks_per_sm"], work.sms
    blocks, steps = work.points * split, math.ceil(work.steps / split)

    def time(name: str, count: float = steps) -> float:
        return float(times[name][0] + times[name][1] * count)

    def overlap(*parts: float) -> float:
        return max(parts) + 0.1 * min(parts)

    fetched = work.size * sms / blocks * times["byte"] + max(time("reread"), 0)
    memory = max(time("cache"), min(fetched, time("dram"))) / sms
    usable = max((sms - sms // 8 if split > 2 else sms) // split, 1) * split
    room = usable * resident
    waves = math.ceil(blocks / room)
    total = (waves - 1) * overlap(time("alone") + (resident - 1) * time("beside"), room * memory)

    in_last = blocks - (waves - 1) * room
    on_busiest: float = math.ceil(in_last / usable)
    if waves > 1 and not entry["persistent"]:
        on_busiest += 0.5 * (min(resident, in_last) - on_busiest)
    longest = max(time("alone"), time("alone", 0) + steps * time("edge", work.outside_rows))
    tail = time("alone", 1) - 0.5 * time("alone", 0)
    total += overlap(longest + (on_busiest - 1) * time("beside"), in_last * memory + tail)
    total += waves * time("join", split - 1) if split > 1 else 0
    total += 0.28 * max(blocks / sms * time("power") - total, 0)
    total += times["start"]
    products = math.ceil(blocks / usable) * time("matrix")
    return float(total + (products and 0.18 * total * products / (products + 0.05 * total)))


@dataclass(frozen=True)
class Choice:
    plan: Json
    entry: Json
    points: int
    split: int  # The blocks of the cluster that takes each point.
    microseconds: float


def outer_strides(tensor: Tensor, bits: int) -> list[int]:
    """The strides that matter, in bits."""
    outer = zip(tensor.shape[:-1], tensor.strides, strict=False)
    return [stride * bits for extent, stride in outer if extent > 1]


def holds(condition: Json, tensor: Tensor, bits: int) -> bool:
    strides = outer_strides(tensor, bits)
    is_mappable = 0 not in tensor.shape and all(0 < stride < 8 * 2**40 for stride in strides)

    def are_multiples(key: str, *sizes: int) -> bool:
        return all(size % (8 * condition[key]) == 0 for size in sizes)

    return (
        are_multiples("alignment", 8 * tensor.address, *strides)
        and are_multiples("row_alignment", tensor.shape[-1] * bits)
        and (is_mappable or not condition["mapped"])
    )


class Module:
    """A launch plan. Each of its texts of PTX is loaded when a launch first needs it."""

    def __init__(self, driver: Driver, plan: Json) -> None:
        if (plan["format"], plan["version"]) != ("tilec-launch-plan", 1):
            raise ValueError("not a launch plan of version 1")
        self.driver, self.plan = driver, plan
        self.handles: dict[str, ctypes.c_void_p] = {}

    def load(self, ptx: str) -> ctypes.c_void_p:
        if ptx in self.handles:
            return self.handles[ptx]
        handle = ctypes.c_void_p()
        log = ctypes.create_string_buffer(4096)
        options = (ctypes.c_int * 2)(JIT_ERROR_LOG, JIT_ERROR_LOG_SIZE)
        values = (ctypes.c_void_p * 2)(ctypes.addressof(log), len(log) - 1)
        try:
            self.driver.call(
                "cuModuleLoadDataEx", ctypes.byref(handle), ptx.encode(), 2, options, values
            )
        except RuntimeError as error:
            raise RuntimeError(f"{error} {log.value.decode()}") from None
        return self.handles.setdefault(ptx, handle)


class Launch:
    """One of a module's kernels, bound to its arguments. Calling it launches on a stream."""

    def __init__(self, module: Module, arguments: dict[str, Any], index: int = 0) -> None:
        self.driver, kernel = module.driver, module.plan["kernels"][index]
        self.arguments = arguments  # Keeps their memory alive.
        self.parameters = {parameter["name"]: parameter for parameter in kernel["parameters"]}
        self.names = self.name_arguments(kernel)
        values = scalars.evaluate(kernel["values"], self.names)
        self.check(kernel, values)
        self.blocks = math.prod(max(values[i], 0) for i in kernel["grid"])
        if self.blocks > MOST_POINTS:
            raise ValueError(f"the grid has {self.blocks} points, more than a launch takes")
        if self.blocks:
            choice = self.choose(kernel, values)
            self.names, self.split = self.as_stored(choice.plan), choice.split
            self.blocks = choice.points * choice.split
            self.bind(module, choice.plan.get("ptx") or module.plan["ptx"], choice.entry)

    def name_arguments(self, kernel: Json) -> dict[str, Any]:
        """The tensors, scalars and dimensions."""
        names = dict(self.arguments)
        if names.keys() != self.parameters.keys():
            raise TypeError(f"{kernel['name']} takes {', '.join(self.parameters)}")
        for name, parameter in self.parameters.items():
            if rank := len(parameter["shape"]):
                names[name] = as_tensor(names[name], parameter)
                if len(names[name].shape) != rank:
                    raise ValueError(f"{name} must have {rank} axes")
        for dimension in kernel["dimensions"]:
            size, fixed = names[dimension["parameter"]].shape[dimension["axis"]], dimension["fixed"]
            names[dimension["name"]] = size if fixed is None else fixed
        return names

    def check(self, kernel: Json, values: list[Any]) -> None:
        for name, parameter in self.parameters.items():
            if shape := tuple(values[i] for i in parameter["shape"]):
                check_tensor(name, self.names[name], shape, self.element_bits(name))
        for requirement in kernel["requires"]:
            if not values[requirement["value"]]:
                raise ValueError(f"the requirement {requirement['text']} does not hold")

    def as_stored(self, plan: Json) -> dict[str, Any]:
        """The names, with each tensor's axes in the order in which the plan has them in memory."""
        views = plan.get("transposed", [])
        return self.names | {name: transposed(self.names[name]) for name in views}

    def first_entry(self, plan: Json, names: dict[str, Any]) -> Json | None:
        entries: list[Json] = plan["entries"]
        for entry in entries:
            if all(
                holds(each, names[each["name"]], self.element_bits(each["name"]))
                for each in entry["conditions"]
            ):
                return entry
        return None

    def measure(self, plan: Json, entry: Json, values: list[Any]) -> Work:
        shapes = {name: getattr(self.names[name], "shape", ()) for name in self.parameters}
        return Work(
            math.prod(max(values[i], 0) for i in plan["grid"]),
            max(values[plan["steps"]], 0),
            sum(math.prod(shape) * self.element_bits(name) for name, shape in shapes.items()) / 8,
            sum(
                -shapes[edge["name"]][edge["axis"]] % edge["extent"] // edge["piece"] * edge["rows"]
                for edge in entry["edges"]
            ),
            self.ask_gpu(SM_COUNT),
        )

    def offers(self, plan: Json, entry: Json, values: list[Any]) -> Iterator[Choice]:
        work = self.measure(plan, entry, values)
        if not 0 < work.points <= MOST_POINTS or entry["shared_bytes"] > self.ask_gpu(MOST_SHARED):
            return
        most = MOST_SPLIT_WAVES * work.sms * entry["blocks_per_sm"] if entry["can_split"] else 0
        for split in (1, *(each for each in SPLITS if work.points * each <= most)):
            yield Choice(plan, entry, work.points, split, estimate(entry, work, split))

    def choose(self, kernel: Json, values: list[Any]) -> Choice:
        plans, choices = kernel.get("plans", [kernel]), list[Choice]()
        refusal = None
        for plan in plans:
            names = self.as_stored(plan)
            tensors = {name: each for name, each in names.items() if isinstance(each, Tensor)}
            if strided := [name for name, each in tensors.items() if not has_contiguous_rows(each)]:
                axis = "last but one" if strided[0] in plan.get("transposed", []) else "last"
                refusal = refusal or f"the {axis} axis of {strided[0]} must be contiguous"
            elif not (entry := self.first_entry(plan, names)):
                refusal = "no entry takes tensors of this alignment"
            elif len(plans) == 1:
                return Choice(plan, entry, self.blocks, 1, 0)
            else:
                choices += self.offers(plan, entry, values)
        if not choices:
            raise ValueError(refusal or "no plan fits this GPU")
        return min(choices, key=lambda choice: choice.microseconds)

    def ask_gpu(self, attribute: int) -> int:
        device, answer = ctypes.c_int(), ctypes.c_int()
        self.driver.call("cuCtxGetDevice", ctypes.byref(device))
        self.driver.call("cuDeviceGetAttribute", ctypes.byref(answer), attribute, device)
        return answer.value

    def element_bits(self, name: str) -> int:
        return int(self.parameters[name]["element_bits"])

    def bind(self, module: Module, ptx: str, entry: Json) -> None:
        call = self.driver.call
        self.entry, self.function = entry, ctypes.c_void_p()
        name = entry["name"].encode()
        call("cuModuleGetFunction", ctypes.byref(self.function), module.load(ptx), name)
        call("cuFuncSetAttribute", self.function, MAX_DYNAMIC_SHARED, entry["shared_bytes"])
        if entry["persistent"]:
            self.blocks = min(self.blocks, self.resident_blocks())
        self.blocks += -self.blocks % entry["cluster"]
        self.slots = [self.fill(slot) for slot in entry["slots"]]
        self.pointers = (ctypes.c_void_p * len(self.slots))(*map(ctypes.addressof, self.slots))

    def resident_blocks(self) -> int:
        """The blocks that run at once, in whole clusters."""
        call, entry, size = self.driver.call, self.entry, int(self.entry["cluster"])
        count = ctypes.c_int()
        clusters: int = self.ask_gpu(SM_COUNT) * entry["blocks_per_sm"] // size
        if size > 1:  # A cluster lies within one group of SMs, so fewer may fit.
            attribute = launch_attribute(CLUSTER_DIMENSION, size, 1, 1)
            sizes = (size, 1, 1, entry["threads"], 1, 1, entry["shared_bytes"])
            config = ctypes.byref(LaunchConfig(sizes, None, attribute, 1))
            call("cuOccupancyMaxActiveClusters", ctypes.byref(count), self.function, config)
            clusters = min(clusters, count.value)
        return max(clusters, 1) * size

    def fill(self, slot: Json) -> Any:
        given = self.names[slot["name"]]
        if slot["kind"] == "address":
            return ctypes.c_uint64(given.address)
        if slot["kind"] == "stride":
            return ctypes.c_int64(given.strides[slot["axis"]] * (given.shape[slot["axis"]] > 1))
        if slot["kind"] == "dimension":
            return ctypes.c_int32(given)
        if slot["kind"] == "scalar":
            element = self.parameters[slot["name"]]["type"]
            return ctypes.create_string_buffer(scalars.pack(element, given))
        return self.encode_map(slot, given)

    def map_axes(self, name: str) -> tuple[list[int], list[int]]:
        """A tensor map's extents and its strides in bytes, from the last axis to the first."""
        tensor, bits = self.names[name], self.element_bits(name)
        extents = list(reversed(tensor.shape))
        if bits < 8:  # The map of a packed type counts bytes.
            extents[0] = (extents[0] * bits + 7) // 8
        strides = [
            tensor.strides[axis] * bits // 8 if tensor.shape[axis] > 1 else 16
            for axis in reversed(range(len(extents) - 1))
        ]
        return extents, strides

    def encode_map(self, slot: Json, tensor: Tensor) -> Any:
        room = ctypes.create_string_buffer(2 * MAP_BYTES)
        offset = -ctypes.addressof(room) % MAP_BYTES
        tensor_map = (ctypes.c_char * MAP_BYTES).from_buffer(room, offset)
        rank, (extents, strides) = len(tensor.shape), self.map_axes(slot["name"])
        self.driver.call(
            "cuTensorMapEncodeTiled",
            *(tensor_map, slot["data_type"], rank, ctypes.c_void_p(tensor.address)),
            (ctypes.c_uint64 * rank)(*extents),
            (ctypes.c_uint64 * rank)(*strides),
            (ctypes.c_uint32 * rank)(*reversed(slot["box"])),
            (ctypes.c_uint32 * rank)(*[1] * rank),
            *(0, slot["swizzle"], L2_PROMOTION_128, 0),
        )
        return tensor_map

    def __call__(self, stream: int = 0, dependent: bool = False) -> None:
        """A dependent launch may start before the stream's previous kernel has ended."""
        if not self.blocks:
            return
        sizes = (self.blocks, 1, 1, self.entry["threads"], 1, 1, self.entry["shared_bytes"])
        queue, call = ctypes.c_void_p(stream), self.driver.call
        if attributes := launch_attributes(dependent and self.entry["can_overlap"], self.split):
            config = LaunchConfig(sizes, queue, b"".join(attributes), len(attributes))
            call("cuLaunchKernelEx", ctypes.byref(config), self.function, self.pointers, None)
        else:
            call("cuLaunchKernel", self.function, *sizes, queue, self.pointers, None)
