"""The oracle's inputs. They owe nothing to `tilec verify`: a table gives each kernel's sizes and
the meaning of its integer tensors, and the rest comes from its launch plan.
"""

import math
import sys
from dataclasses import dataclass

import numpy as np

from harness import ROOT

sys.path.append(str(ROOT / "examples/python"))
import scalars

TYPES = {"f16": np.float16, "f32": np.float32, "i8": np.int8, "i16": np.int16, "i32": np.int32}
TYPES |= {"u64": np.uint64}

# For each dimension, a size of about two tiles, and the largest.
PRODUCT = {"M": (260, 2400), "N": (400, 1100), "K": (140, 900)}
HEADS = {"B": (2, 3), "H": (2, 3), "S": (200, 600), "L": (280, 900)}
ROWS = {"M": (9, 70), "N": (1100, 5000)}
LOGITS = {"B": (3, 8), "V": (12000, 60000)}
EXPERTS = {"S": (200, 400), "C": (400, 900), "E": (2, 5), "N": (200, 600), "K": (140, 900)}
# These would make the mutation test too long, so it leaves them to mutate.py.
ENGINE_SIZES = {
    **dict.fromkeys("dropout running_sum".split(), ROWS),
    **dict.fromkeys("rotary_halves rotary_pairs".split(), {"S": (3, 9), "H": (40, 100)}),
    **dict.fromkeys("find_peaks sample_top_k sample_top_p".split(), LOGITS),
    **dict.fromkeys("expert_up expert_down".split(), EXPERTS),
    "route": {"S": (70, 400)},
    "group": {"C": (2000, 7000)},
    "linear_attention": {"H": (2, 3), "S": (140, 600)},
}
SIZES = {
    **dict.fromkeys("matmul gemm linear swiglu dequantize_matmul".split(), PRODUCT),
    **dict.fromkeys("softmax rmsnorm row_sum".split(), ROWS),
    **dict.fromkeys("axpy leaky_relu".split(), {"N": (3000, 70000)}),
    "layernorm": {"M": ROWS["M"], "D": ROWS["N"]},
    "sparse_matmul": PRODUCT | {"K": (280, 1500)},
    "split_k_matmul": {"M": (140, 400), "N": (200, 600), "K": (600, 4000)},
    "grouped_matmul": {"G": (2, 9), "E": (3, 5), "R": (200, 700), "N": (300, 800), "K": (140, 900)},
    "block_sparse_matmul": {"P": (8, 50), "R": (3, 20), "K": (200, 900), "N": (400, 1100)},
    "convolution": {"H": (2, 4), "W": (140, 400), "C": (70, 200), "F": (100, 400)},
    "min_plus": {"M": (140, 700), "N": (140, 700), "K": (12, 200)},
    **ENGINE_SIZES,
    "transpose": {"M": (200, 1300), "N": (200, 1300)},
    "attention": HEADS | {"B": (1, 3), "G": (1, 3)},
    "varlen_attention": HEADS | {"B": (2, 6)},
    "attention_backward": {"B": (1, 2), "H": (2, 3), "G": (1, 2), "S": (140, 600), "L": (140, 400)},
    "decode": {"B": (4, 12), "H": (8, 40), "G": (2, 3), "P": (6, 20), "U": (4, 14)},
}


def ascending(random, shape, end):
    return np.sort(random.integers(0, end + 1, shape))


def sparsity(random, shape):
    pairs = random.choice([0x4, 0x8, 0xC, 0x9, 0xD, 0xE], (*shape, 4))
    return pairs @ [1, 16, 256, 4096]


def positions(random, shape, count):
    """One in ten is out of range."""
    outside = random.choice([-1, count, count + 1000], shape)
    return np.where(random.random(shape) < 0.1, outside, random.integers(0, max(count, 1), shape))


def meaningful_values(random, kernel, parameter, shape, sizes):
    """The values of a tensor that cannot hold just any, or None."""
    match kernel, parameter:
        case "sparse_matmul", "indices":
            return sparsity(random, shape)
        case "grouped_matmul", "expert":
            return positions(random, shape, sizes["E"])
        case "block_sparse_matmul", "starts":
            return ascending(random, shape, sizes["P"])
        case "block_sparse_matmul", "columns":
            return positions(random, shape, math.ceil(sizes["K"] / 32))
        case "varlen_attention", "starts":
            return ascending(random, shape, sizes["L"])
        case "rotary_halves" | "rotary_pairs", "positions":
            return random.integers(0, 100_000, shape)
        case "linear_attention", "decay":
            return random.exponential(0.02, shape)
        case "group", "experts":
            return random.integers(0, 8, shape)
        case "expert_up" | "expert_down", "starts":
            return ascending(random, shape, sizes["C"])
        case "expert_up" | "expert_down", "order":
            return random.permutation(sizes["C"])
        case "sample_top_k", "top_k":
            return random.integers(1, 65, shape)
        case "sample_top_k" | "sample_top_p", "temperature" | "top_p":
            return random.uniform(0.3, 1, shape)
        case "decode", "pages":
            return positions(random, shape, sizes["P"])
        case "decode", "lengths":
            return random.integers(0, 64 * sizes["U"] + 1, shape) * (random.random(shape) < 0.9)
    return None


def normal(random, shape):
    return random.standard_normal(shape, np.float32)


def large(random, shape):
    """An exponential of these overflows unless the greatest is taken off first."""
    return normal(random, shape) * 8


def spikes(random, shape):
    return normal(random, shape) * np.where(random.random(shape) < 0.004, 100, 1)


def one_sided(random, shape):
    """Far from the zero that a read out of range gives, on one side."""
    return normal(random, shape) + random.choice([-6, 6])


def uneven_rows(random, shape):
    return normal(random, shape) * 2.0 ** random.integers(-10, 4, (*shape[:-1], 1))


PATTERNS = [normal, large, one_sided, uneven_rows, spikes]
SCALARS = [0.11, -0.4, 1.0, 2.7, 0.02]


@dataclass
class Tensor:
    """A tensor within the bytes of its allocation. The rest of those are NaN, or -1."""

    memory: np.ndarray
    offset: int
    shape: tuple
    strides: tuple  # In bytes.
    dtype: np.dtype
    is_output: bool

    def view(self, memory):
        if 0 in self.shape:
            return np.empty(self.shape, self.dtype)
        return np.ndarray(self.shape, self.dtype, memory, self.offset, self.strides)


@dataclass
class Problem:
    description: str
    arguments: dict  # A Tensor or a number for each parameter.
    blocks: int  # The most, of a persistent entry.


def near_tile_edge(random, size):
    """Half of the large sizes move to a multiple of 64, or to just beside one."""
    if size < 64 or random.random() < 0.5:
        return size
    return size // 64 * 64 + int(random.integers(-1, 2))


def draw_sizes(random, table):
    """One round of sizes: a few tiles each way, each dimension long, tiny ones, each one zero."""

    def between(low, high):
        return near_tile_edge(random, int(random.integers(max(low, 1), max(high, 1) + 1)))

    for _ in range(3):
        yield {name: between(usual * 2 // 3, usual) for name, (usual, _) in table.items()}
    for long, (_, most) in table.items():
        sizes = {name: between(usual // 4, usual * 3 // 4) for name, (usual, _) in table.items()}
        yield sizes | {long: between(most * 7 // 8, most)}
    for _ in range(3):
        yield {name: between(1, usual) for name, (usual, _) in table.items()}
    yield dict.fromkeys(table, 1)
    for empty in table:
        yield {name: between(1, usual // 4) for name, (usual, _) in table.items()} | {empty: 0}


def dimension_under(kernel, index):
    """The name of the dimension that a value of the plan is computed from, or None."""
    value = kernel["values"][index]
    if value["op"] == "dimension":
        return value["name"]
    names = (dimension_under(kernel, operand) for operand in value.get("operands", []))
    return next(filter(None, names), None)


def shape_of(kernel, parameter, sizes):
    values = scalars.evaluate(kernel["values"][: max(parameter["shape"]) + 1], sizes)
    return tuple(values[index] for index in parameter["shape"])


def short_dimension(kernel, entry, sizes):
    """A dimension that must grow for a row to be as long as the entry asks, or None."""
    for condition in entry["conditions"]:
        parameter = next(each for each in kernel["parameters"] if each["name"] == condition["name"])
        row_bytes = shape_of(kernel, parameter, sizes)[-1] * parameter["element_bytes"]
        if row_bytes % condition["row_alignment"]:
            return dimension_under(kernel, parameter["shape"][-1])
    return None


def place(random, values, condition, is_output):
    """Aligns as far as the condition asks, with or without gaps, and sometimes upside down."""
    unit = max(condition.get("alignment", 1), values.itemsize)
    gap = int(random.choice([0, 1, 5]))
    strides, size = [], values.itemsize
    for extent in reversed(values.shape):
        strides.insert(0, size)
        span = size * extent
        size = (math.ceil(span / unit) + gap) * unit
    offset = unit * int(random.choice([0, 1, 3, 64]))
    memory = np.full(offset + max(span, 1) + 64 * gap, 0xFF, np.uint8)
    if values.ndim > 1 and values.size and not condition.get("mapped") and random.random() < 0.15:
        offset += strides[0] * (values.shape[0] - 1)
        strides[0] = -strides[0]
    tensor = Tensor(memory, offset, values.shape, tuple(strides), values.dtype, is_output)
    tensor.view(memory)[...] = values
    return tensor


def fill(random, kernel, parameter, sizes, pattern):
    shape, dtype = shape_of(kernel, parameter, sizes), TYPES[parameter["type"]]
    values = meaningful_values(random, kernel["name"], parameter["name"], shape, sizes)
    if values is None and np.issubdtype(dtype, np.integer):
        half = min(-np.iinfo(dtype).min, 2 ** int(random.choice([7, 20, 30])))
        values = random.integers(-half, half, shape)
    return (pattern(random, shape) if values is None else values).astype(dtype)


def draw_scalar(random, element):
    return int(random.integers(2**63)) if element == "u64" else float(random.choice(SCALARS))


def make_problem(random, kernel, entry, sizes, pattern):
    """None if the entry does not take such sizes."""
    conditions = {each["name"]: each for each in entry["conditions"]}
    tensors = [each for each in kernel["parameters"] if each["shape"]]
    if "G" in sizes and "H" in sizes:  # Query heads come in whole groups.
        sizes["H"] *= sizes["G"]
        if not sizes["G"]:
            return None
    while name := short_dimension(kernel, entry, sizes):
        sizes[name] += 1
    arguments = {
        each["name"]: draw_scalar(random, each["type"])
        for each in kernel["parameters"]
        if not each["shape"]
    }
    words = [f"{name}={value}" for name, value in (sizes | arguments).items()]
    for parameter in tensors:
        values = fill(random, kernel, parameter, sizes, pattern)
        condition = conditions.get(parameter["name"], {})
        if condition.get("mapped") and not values.size:
            return None
        arguments[parameter["name"]] = place(
            random, values, condition, parameter["direction"] != "in"
        )
    blocks = int(random.choice([1, 2, 3, 4, 132]))
    words += [f"at most {blocks} blocks"] * entry["persistent"]
    return Problem(f"{' '.join(words)}, {pattern.__name__} values", arguments, blocks)


def draw_problems(kernel, entry, rounds, seed):
    """The text `seed` decides them. More rounds add to those of fewer."""
    random, count = np.random.default_rng(list(seed.encode())), 0
    # An example may have the name of a built-in kernel, and fewer dimensions.
    names = {each["name"] for each in kernel["dimensions"]}
    ranges = {name: span for name, span in SIZES[kernel["name"]].items() if name in names}
    for _ in range(rounds):
        for sizes in draw_sizes(random, ranges):
            pattern = PATTERNS[count % len(PATTERNS)]
            if problem := make_problem(random, kernel, entry, sizes, pattern):
                count += 1
                yield problem
