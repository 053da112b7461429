#!/usr/bin/env python3
"""Holds kernels as users write them to limits on their code and predicted time. It needs no GPU.

examples:
  thresholds.py
  thresholds.py --match 'w4a16|ragged'
  thresholds.py --match built-in --refresh    takes the built-ins' figures as their new limits

A count is of the main loop's machine instructions, for a million FLOP, and is not a speed. Sizes
are left open unless a row gives them. The status is 1 if a row misses its limit.
"""

import argparse
import itertools
import json
import os
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import compiling
import sass
from measures import Counts, MachineCode, Measurement, PredictedTime, SimulatedCounts, take_all
from tables import align, markdown
from workloads import (
    BY_NAME,
    CHANNELS,
    HEAD,
    KERNELS,
    PACKED_WEIGHTS,
    WIDE,
    WORKLOADS,
    Workload,
    attention,
    fp8,
    matmul,
    product,
    with_sizes,
)

RECORDED = Path(__file__).resolve().with_name("built_ins.json")
TARGETS = ["sm_80", "sm_90a"]
NOISE = 0.01  # An instruction more in a loop of a hundred.
WARP = 32

CAUSAL = BY_NAME["attention d128 grouped 8k causal"]
WHERE = BY_NAME["attention_where d128 grouped 8k causal"]
VARLEN, BACKWARD = BY_NAME["varlen_attention 8x4k"], BY_NAME["attention_backward 4k"]
W4A16 = f"{KERNELS}/w4a16.tile --kernel w4a16"


@dataclass
class Threshold:
    name: str
    needs: list[Measurement]
    figure: Callable[..., float]  # Of those measurements' results.
    limit: float
    is_least: bool = False  # Else the limit is the most.
    recorded: str = ""  # If so, the figure is divided by the one that RECORDED has by this name.
    shortfall: float | None = None  # If it is known to miss the limit: the worst that it may be.


def count(code: sass.Code) -> float:
    return code.per_mflop or float("inf")


def awaited_loads(code: sass.Code) -> float:
    return float("inf") if code.awaited_loads is None else code.awaited_loads


def count_against(name: str, ours: Workload, other: Workload, limit: float) -> Iterator[Threshold]:
    for target in TARGETS:
        needs: list[Measurement] = [MachineCode(ours, target), MachineCode(other, target)]
        yield Threshold(f"{name}, {target}", needs, lambda a, b: count(a) / count(b), limit)


def speed_against(
    name: str, ours: Workload, others: list[Workload], target: str, limit: float
) -> Threshold:
    needs: list[Measurement] = [PredictedTime(each, target) for each in (ours, *others)]
    return Threshold(f"{name}, {target}", needs, lambda a, *b: min(b) / a, limit, is_least=True)


def two_lengths(workload: Workload, axis: str) -> list[Measurement]:
    """One head, at lengths whose counts differ by 256 steps of the main loop along the axis."""
    small = {name: 1 for name in "BHG" if name in workload.sizes} | {"S": 128, "L": 128}
    runs = [with_sizes(workload, **small | {axis: length}) for length in (384, 640)]
    if workload.tables:
        runs = [replace(each, tables={"starts": [0, int(each.sizes["L"])]}) for each in runs]
    return [SimulatedCounts(each, "sm_90a") for each in runs]


def growth(runs: tuple[Counts, ...], name: str) -> int:
    return runs[1][name] - runs[0][name]


def attention_rows() -> Iterator[Threshold]:
    for name, workload in [("attention_where", WHERE), ("varlen_attention", VARLEN)]:
        yield from count_against(f"{name}: count over the built-in's", workload, CAUSAL, 1.1)
    for name, workload in [
        ("attention_where", WHERE),
        ("varlen_attention", VARLEN),
        ("flex", BY_NAME["flex 8k"]),
        ("attention_backward", BACKWARD),
        ("attention in e4m3", BY_NAME["attention e4m3 d128 grouped 8k causal"]),
    ]:
        yield Threshold(
            f"{name}: share of exponentials beside a wgmma, sm_90a",
            two_lengths(workload, "S" if workload is BACKWARD else "L"),
            lambda *x: growth(x, "transcendental_overlapped") / growth(x, "transcendental"),
            0.7,
            is_least=True,
        )
    yield Threshold(
        "attention_backward: matrix work over what it needs, sm_90a",
        two_lengths(BACKWARD, "S"),
        lambda *x: growth(x, "matrix_products") / (5 * 256 * 128 * HEAD),
        1,
    )
    yield Threshold(
        "attention_backward: count, sm_90a", [MachineCode(BACKWARD, "sm_90a")], count, 600
    )


def for_each_weight(code: sass.Code, counts: Counts) -> float:
    """A thread's instructions, from a launch of 256 x 256 weights. Padded rows count too."""
    return count(code) / 1e6 * WARP * 2 * counts["matrix_products"] / 256**2


def product_rows() -> Iterator[Threshold]:
    plain, cube = matmul("f16", 4096), (4096, 4096, 4096)
    yield from count_against("ragged: count over matmul's", BY_NAME["ragged 8x512"], plain, 1.3)
    thin = product("w4a16", f"{W4A16} -D M=16", 16, 8192, 8192)
    needs = [MachineCode(thin, "sm_80"), SimulatedCounts(with_sizes(thin, N=256, K=256), "sm_80")]
    yield Threshold("w4a16, M = 16: instructions for each weight, sm_80", needs, for_each_weight, 4)
    dense = [replace(thin, source=f"{kernel} -D M=16") for kernel in ("matmul", "linear")]
    yield speed_against("w4a16, M = 16: predicted speed over f16's", thin, dense, "sm_80", 2)
    for name, ours, other in [
        ("w4a16", product("w4a16", W4A16, *cube), plain),
        ("dequantize_matmul", product("", "examples/dequantize_matmul.tile", *cube), plain),
        ("fp8_block", fp8("fp8_block", *cube), fp8("fp8_matmul", *cube)),
    ]:
        needs = [MachineCode(ours, "sm_90a")]
        yield Threshold(f"{name}: loads awaited in the loop, sm_90a", needs, awaited_loads, 0)
        name += ": predicted speed over the plain product's"
        yield speed_against(name, ours, [other], "sm_90a", 0.8)
    layer = BY_NAME["layer 4096x4096x4096"]
    for target in TARGETS:
        needs = [MachineCode(layer, target)]
        yield Threshold(f"layer: loads awaited in the loop, {target}", needs, awaited_loads, 0)
        uncast = replace(layer, source=f"{layer.source} -D IN=tf32")
        yield speed_against("layer: predicted speed over tf32's", layer, [uncast], target, 0.9)


def gather_rows() -> Iterator[Threshold]:
    gathered, plain = BY_NAME["gathered 4096x4096x4096"], matmul("f16", 4096)
    for target in TARGETS:
        name = "gathered: predicted speed over the plain product's"
        yield speed_against(name, gathered, [plain], target, 0.85)
        for page in (1, 16):
            name = f"decode, pages of {page}: predicted speed over pages of 64"
            small = BY_NAME[f"decode 64x1k page {page}"]
            yield speed_against(name, small, [BY_NAME["decode 64x1k"]], target, 0.8)


def packed_weight_rows() -> Iterator[Threshold]:
    dense = [product("", f"{each} -D M=16", 16, WIDE, CHANNELS) for each in ("matmul", "linear")]
    for name, target in itertools.product(PACKED_WEIGHTS, TARGETS):
        ours = BY_NAME[f"{name} 16x{WIDE}x{CHANNELS}"]
        yield speed_against(f"{name}, M = 16: predicted speed over f16's", ours, dense, target, 1)


def head_rows() -> Iterator[Threshold]:
    length = 4096
    for size, target in itertools.product((80, 96, 160, 192), TARGETS):
        workload = with_sizes(attention(size, 1, length, False, (1, 1)), S=768)
        yield Threshold(
            f"attention at head {size}: matrix work over what it needs, {target}",
            [SimulatedCounts(workload, target)],
            partial(matrix_work_over, 2 * 768 * length * size),
            1.05,
        )


def matrix_work_over(needed: int, counts: Counts) -> float:
    return counts["matrix_products"] / needed


def conflict_rows() -> Iterator[Threshold]:
    elements = "f16 bf16 tf32 f32 f64 e4m3 e5m2 i8 u8 i16 i32 i4 u4 b1".split()
    for target in ("sm_70", "sm_75", "sm_80", "sm_89", "sm_90a", "sm_120"):
        for element in elements:
            depth = 2048 if element == "b1" else 512
            yield Threshold(
                f"bank conflicts: share of matmul's wavefronts, {element}, {target}",
                [SimulatedCounts(with_sizes(matmul(element, 128), K=depth), target)],
                lambda counts: counts["bank_conflicts"] / max(counts["shared_wavefronts"], 1),
                0.05,
            )


def built_in_rows() -> Iterator[Threshold]:
    names = ["matmul f16 4096x4096x4096", "linear 4096x4096x4096", "decode 64x1k"]
    names += ["split_k_matmul 128x4096x14336", "sparse_matmul 14336x4096x4096"]
    names += [f"attention d{size} 4x4k{mask}" for size in (128, 64) for mask in ("", " causal")]
    for name in names:
        for target in TARGETS:
            # This one measured 9% below cuDNN, and must gain.
            must_gain = "d64" in name and target == "sm_90a"
            for what, measurement, figure, limit in [
                ("count", MachineCode, count, 1 + NOISE),
                ("predicted us", PredictedTime, lambda x: 1e6 * x, 1 + NOISE * (1 - 2 * must_gain)),
            ]:
                key, needs = f"{name}: {what}, {target}", [measurement(BY_NAME[name], target)]
                title = f"built-in {name}: {what} over the recorded, {target}"
                yield Threshold(title, list(needs), figure, limit, recorded=key)


def spill_rows() -> Iterator[Threshold]:
    for source, workload in {each.source: each for each in WORKLOADS}.items():
        kernel = re.sub(r"\S*/|\.tile|-D ", "", source)
        for target in TARGETS:
            needs: list[Measurement] = [MachineCode(workload, target)]
            yield Threshold(f"spills: bytes, {kernel}, {target}", needs, spilled_bytes, 0)


def spilled_bytes(code: sass.Code) -> float:
    return code.spilled_bytes


def all_thresholds() -> list[Threshold]:
    kinds = [attention_rows, head_rows, product_rows, gather_rows, packed_weight_rows]
    return [row for kind in [*kinds, conflict_rows, built_in_rows, spill_rows] for row in kind()]


def judge(threshold: Threshold, results: list[Any], recorded: dict[str, float]) -> list[str]:
    """The row's cells, of which the last is empty if it keeps to its limit."""
    limit = f"{'at least' if threshold.is_least else 'at most'} {threshold.limit:g}"
    if errors := [each for each in results if isinstance(each, RuntimeError)]:
        return [threshold.name, "-", limit, f"FAILED: {errors[0]}"]
    figure = threshold.figure(*results) / (
        recorded[threshold.recorded] if threshold.recorded else 1
    )

    def keeps_to(bound: float | None) -> bool:
        return bound is not None and (figure >= bound if threshold.is_least else figure <= bound)

    miss = "short" if keeps_to(threshold.shortfall) else "FAILED"
    text = f"{figure:,.0f}" if figure > 100 else f"{figure:.3g}"
    return [threshold.name, text, limit, "" if keeps_to(threshold.limit) else miss]


def make_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--tilec", type=Path, default=compiling.default_program(), help="the built program")
    add("--match", default="", metavar="REGEX", help="only the rows whose names match")
    add("--jobs", type=int, default=min(os.cpu_count() or 1, 8), help="measurements at once")
    add("--format", choices=["text", "markdown"], default="text")
    return parser


def parse_arguments(parser: argparse.ArgumentParser) -> argparse.Namespace:
    options = parser.parse_args()
    if not options.tilec.exists():
        parser.error(f"there is no {options.tilec}; tools/tilec builds it")
    options.tilec = options.tilec.resolve()
    return options


def report(rows: list[Threshold], options: argparse.Namespace, refreshes: bool = False) -> int:
    """Measures and prints the rows that the options choose, and gives the program's status."""
    chosen = [each for each in rows if re.search(options.match, each.name)]
    if not chosen:
        sys.exit(f"{Path(sys.argv[0]).name}: no row matches '{options.match}'")
    wanted = [need for each in chosen for need in each.needs]
    taken = take_all(options.tilec, wanted, options.jobs)
    recorded, cells = json.loads(RECORDED.read_text()), []
    for each in chosen:
        results = [taken[need.key] for need in each.needs]
        if refreshes and each.recorded and not isinstance(results[0], RuntimeError):
            recorded[each.recorded] = float(f"{each.figure(*results):.5g}")
        cells.append(judge(each, results, recorded))
    if refreshes:
        RECORDED.write_text(json.dumps(recorded, indent=2) + "\n")
    layout = markdown if options.format == "markdown" else align
    print(*layout([["Threshold", "Figure", "Limit", ""], *cells]), sep="\n")
    failures = sum(row[-1].startswith("FAILED") for row in cells)
    short = sum(row[-1] == "short" for row in cells)
    print(f"\n{len(cells)} thresholds: {failures} failed{f', {short} short' if short else ''}")
    return int(bool(failures))


def main() -> int:
    parser = make_parser(__doc__)
    purpose = f"write those rows' figures to {RECORDED.name}"
    parser.add_argument("--refresh", action="store_true", help=purpose)
    options = parse_arguments(parser)
    return report(all_thresholds(), options, options.refresh)


if __name__ == "__main__":
    sys.exit(main())
