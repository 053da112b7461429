"""Compiles Triton's kernel for a workload with no GPU, in a few usual configurations.

usage: triton_launches.py CAPABILITY WORKLOAD    prints a JSON list of the calls that compile
"""

import json
import struct
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import triton
from triton.backends.compiler import GPUTarget

import triton_kernels as kernels
import triton_peers
from calls import Buffer, Call, Json
from triton_calls import SCRATCH_POINTERS
from triton_peers import Planned
from workloads import BY_NAME, HEAD, Workload

# Triton's name for each, and its bytes.
ELEMENTS = {"f16": ("fp16", 2), "bf16": ("bf16", 2), "f32": ("fp32", 4), "e4m3": ("fp8e4nv", 1)}
ELEMENTS |= {"i8": ("i8", 1), "u8": ("u8", 1), "i32": ("i32", 4)}


@dataclass
class Matrix:
    element: str
    rows: int
    columns: int = 1
    box: tuple[int, int] | None = None  # If it may be read by TMA.


def attention(workload: Workload, size: dict[str, int], bm: int, bn: int) -> tuple[Any, ...]:
    """The kernel, its grid and its arguments, as for `product`."""
    kind, length = workload.name.split()[0], size["S"]
    heads, scale = size.get("B", 1) * size["H"], workload.sizes.get("scale", HEAD**-0.5)
    group, rows = size["H"] // size.get("G", size["H"]), heads * length
    q, k = Matrix("f16", rows, HEAD, (bm, HEAD)), Matrix("f16", rows // group, HEAD, (bn, HEAD))
    o, row, grid = Matrix("f16", rows, HEAD), Matrix("f32", rows), (length // bm, heads)
    if kind == "attention":
        return triton_peers.attention_kernel, grid, q, k, k, o, scale * 1.44269504, length
    if kind == "attention_where":
        return kernels.attention_where, grid, q, k, k, o, scale, length, group
    if kind == "varlen_attention":
        k, starts = Matrix("f16", size["L"] * size["H"], HEAD), Matrix("i32", size["B"] + 1)
        return kernels.varlen_attention, grid, q, k, k, starts, o, scale, length, size["H"]
    if kind == "flex":
        tensors = q, k, k, Matrix("f32", heads), Matrix("f32", heads), o, row
        return (
            kernels.flex,
            grid,
            *tensors,
            scale,
            workload.sizes["cap"],
            size["window"],
            length,
            group,
        )
    gradients = Matrix("f32", rows, HEAD), o, o
    grid = length // bn, heads
    return kernels.attention_backward, grid, q, k, k, q, row, row, *gradients, scale, length


def product(kind: str, size: dict[str, int], bm: int, bn: int, bk: int) -> tuple[Any, ...]:
    m, n, k = size.get("M") or size["A"], size["N"], size["K"]
    x, y, grid = Matrix("f16", m, k, (bm, bk)), Matrix("f16", m, n), (m // bm * (n // bn),)
    if kind == "matmul":
        w = Matrix("f16", k, n, (bk, bn))
        return triton_peers.matmul_kernel, grid, x, w, Matrix("f16", n), y, m, n, k, n, 1
    if kind == "ragged":
        w, start = Matrix("f16", size["E"] * n, k, (bn, bk)), Matrix("i32", size["E"] + 1)
        return kernels.ragged, (n // bn, size["E"]), x, w, start, y, n, k
    if kind == "w4a16":
        groups = Matrix("f16", k // 128, n), Matrix("u8", k // 128, n // 2)
        return kernels.w4a16, grid, x, Matrix("u8", n, k // 2, (bn, bk // 2)), *groups, y, m, n, k
    if kind == "dequantize_matmul":
        w, scales = Matrix("i8", k, n, (bk, bn)), Matrix("f16", k // 64, n)
        return kernels.dequantize_matmul, grid, x, w, scales, y, m, n, k
    x, w = Matrix("e4m3", m, k, (bm, bk)), Matrix("e4m3", n, k, (bn, bk))
    xs, ws = Matrix("f32", k // bk, m), Matrix("f32", n // bn, k // bk)
    return kernels.fp8_block, grid, x, xs, w, ws, Matrix("bf16", m, n), m, n, k


def configurations(workload: Workload, has_tma: bool) -> list[tuple[int, ...]]:
    """Warps, stages and tile sizes."""
    kind = workload.name.split()[0]
    if kind == "attention_backward":
        return [(8, 2, 64, 128), (8, 3, 32, 128)]
    if "S" in workload.sizes:
        return [(8, 3, 128, 64), (8, 3, 128, 128) if has_tma else (4, 3, 128, 32)]
    if kind == "fp8_block":
        return [(8, 4, 128, 128, 128), (4, 4, 64, 128, 128)]
    if workload.sizes.get("M") == 16:
        return [(4, 4, 16, 64, 128), (4, 4, 16, 128, 64)]
    return [(8, 3, 128, 256, 64), (4, 4, 128, 128, 64)]


def plans(workload: Workload, has_tma: bool) -> Iterator[Planned]:
    size = {name: int(value) for name, value in workload.sizes.items()}
    for warps, stages, *tiles in configurations(workload, has_tma):
        if "S" in size:
            kernel, grid, *arguments = attention(workload, size, *tiles)
        else:
            kernel, grid, *arguments = product(workload.name.split()[0], size, *tiles)
        known: dict[str, Any] = dict(zip(("BM", "BN", "BK"), tiles, strict=False))
        known |= {"D": HEAD, "TMA": has_tma, "HAS_BIAS": False}
        known["CAUSAL"] = workload.constant("CAUSAL") == "true"
        settings = {name: value for name, value in known.items() if name in kernel.arg_names}
        settings |= {"num_warps": warps, "num_stages": stages}
        yield Planned(kernel, grid, tuple(arguments), settings)


def type_of(argument: Matrix | float, has_tma: bool) -> str:
    if isinstance(argument, Matrix):
        element = ELEMENTS[argument.element][0]
        is_described = argument.box and has_tma
        return f"tensordesc<{element}{list(argument.box or ())}>" if is_described else f"*{element}"
    if isinstance(argument, float):
        return "fp32"
    return "constexpr" if argument == 1 else "i32"


def descriptor(name: str, matrix: Matrix, facts: Json) -> list[Json]:
    """The parameters that Triton's launcher passes for one: its map, extents and strides."""
    # Triton numbers bf16, f32 and f64 otherwise than the driver does.
    data_type = {8: 10, 9: 8, 10: 9}.get(facts["elem_type"], facts["elem_type"])
    shape = {
        "extents": [matrix.columns, matrix.rows],
        "strides": [matrix.columns * facts["elem_size"]],
        "box": facts["block_size"][::-1],
    }
    numbers = [("<i", matrix.rows), ("<i", matrix.columns), ("<q", matrix.columns), ("<q", 1)]
    return [
        {"buffer": name, "map": shape | {"data_type": data_type, "swizzle": facts["swizzle"]}},
        *({"bytes": struct.pack(*number).hex()} for number in numbers),
    ]


def compile_plan(plan: Planned, capability: int) -> tuple[Any, dict[str, str]]:
    """Specialised as at a launch: on aligned addresses, multiples of 16, and ones."""
    arguments = dict(zip(plan.kernel.arg_names, plan.arguments, strict=False))
    types = {name: type_of(each, plan.settings["TMA"]) for name, each in arguments.items()}
    constants = {name: each for name, each in plan.settings.items() if name.isupper()}
    constants |= {name: 1 for name in types if types[name] == "constexpr"}
    hints = {
        (i,): [["tt.divisibility", 16]]
        for i, (name, kind) in enumerate(types.items())
        if kind.startswith("*") or (kind == "i32" and arguments[name] % 16 == 0)
    }
    signature = {name: types.get(name, "constexpr") for name in plan.kernel.arg_names}
    source = triton.compiler.ASTSource(plan.kernel, signature, constants, hints)
    options = {name: each for name, each in plan.settings.items() if name.islower()}
    return triton.compile(source, GPUTarget("cuda", capability, 32), options), types


def describe(workload: Workload, plan: Planned, capability: int) -> Call:
    compiled, types = compile_plan(plan, capability)
    facts, buffers = compiled.metadata, {}
    maps = list(facts.tensordesc_meta or [])
    parameters: list[Json] = []
    for (name, kind), argument in zip(types.items(), plan.arguments, strict=True):
        if isinstance(argument, Matrix):
            size = argument.rows * argument.columns * ELEMENTS[argument.element][1]
            buffers[name] = Buffer(size, argument.element, workload.tables.get(name, []))
            is_pointer = kind.startswith("*")
            parameters += (
                [{"buffer": name}] if is_pointer else descriptor(name, argument, maps.pop(0))
            )
        elif kind != "constexpr":
            parameters.append(
                {"bytes": struct.pack("<i" if kind == "i32" else "<f", argument).hex()}
            )
    parameters += [{"bytes": bytes(8).hex()}] * SCRATCH_POINTERS
    sizes = ([*plan.grid, 1, 1][:3], 32 * facts.num_warps, facts.shared)
    return Call(compiled.asm["ptx"], facts.name, *sizes, buffers, parameters)


def main(capability: int, workload: Workload) -> None:
    calls = []
    for plan in plans(workload, capability >= 90):
        try:
            calls.append(describe(workload, plan, capability).to_json())
        except triton.CompilationError as error:  # As for e4m3 before sm_89.
            print(f"{workload.name}: {str(error).splitlines()[-1]}", file=sys.stderr)
    print(json.dumps(calls))


if __name__ == "__main__":
    main(int(sys.argv[1]), BY_NAME[sys.argv[2]])
