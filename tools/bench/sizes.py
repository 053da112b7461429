#!/usr/bin/env python3
"""Holds launchers whose sizes are all open to limits, at sizes large and small. It needs no GPU.

examples:
  sizes.py
  sizes.py --match 'rows of'
  sizes.py --plot docs/images/linear-rows.svg    draws `linear`'s speed; it needs matplotlib

Times are predicted, but for those of the rows that start with "host". A row that is "short" misses
its limit by no more than it is known to. The status is 1 if a row misses it by more.
"""

import itertools
import re
import resource
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import clock
import compiling
import thresholds
from measures import Counts, Measurement, PredictedTime, SimulatedCounts, take_all
from thresholds import TARGETS, Threshold
from workloads import BY_NAME, CHANNELS, WIDE, Workload, product

ROWS = [1, 4, 16, 32, 64, 128, 200, 256, 512, 700, 1100, 2048, 4096]
LAYERS = [(CHANNELS, CHANNELS), (WIDE, CHANNELS), (CHANNELS, WIDE)]  # N and K.
SM_COUNT = 16  # The driver's attribute.
DEFAULT = ""  # The options of a launcher as it comes.
NORMS = "examples/norm.tile --kernel"
FLEET = "sm_61,sm_80,sm_90a"

# Where a row falls short of its limit: the figure that it must not fall behind.
SHORTFALLS = {
    "linear: time over the plan's for just that size, at worst, sm_80": 1.26,
    "linear: share of the roofline, on average, sm_80": 0.69,
    "linear: share of the roofline, at worst, sm_80": 0.4,
    "linear: share of the roofline, on average, sm_90a": 0.66,
    "linear: share of the roofline, at worst, sm_90a": 0.42,
    "convolution 56x56x64: matrix work over the useful, sm_80": 1.46,
    "softmax, rows of 64 to 16k: share of the bandwidth, sm_80": 0.71,
    "softmax, rows of 32k: share of the bandwidth, sm_80": 0.62,
    "softmax, rows of 128k: share of the bandwidth, sm_80": 0.65,
    "rmsnorm, rows of 64 to 16k: share of the bandwidth, sm_80": 0.78,
    "rmsnorm, rows of 128k: share of the bandwidth, sm_80": 0.65,
    "layernorm, rows of 64 to 16k: share of the bandwidth, sm_80": 0.73,
    "layernorm, rows of 32k: share of the bandwidth, sm_80": 0.67,
    "layernorm, rows of 128k: share of the bandwidth, sm_80": 0.64,
    "softmax, rows of 64 to 16k: share of the bandwidth, sm_90a": 0.73,
    "softmax, rows of 32k: share of the bandwidth, sm_90a": 0.77,
    "softmax, rows of 128k: share of the bandwidth, sm_90a": 0.67,
    "rmsnorm, rows of 128k: share of the bandwidth, sm_90a": 0.67,
    "layernorm, rows of 64 to 16k: share of the bandwidth, sm_90a": 0.58,
    "layernorm, rows of 128k: share of the bandwidth, sm_90a": 0.66,
    "host: microseconds that choosing adds to a launch of a new size": 0.7,
}


class Roofline(Measurement):
    """In seconds."""

    def take(self, tilec: Path) -> float:
        with clock.simulator(tilec, self.target) as device:
            call = compiling.describe(device, tilec, self.workload, self.flags)
        size = compiling.least_bytes(tilec, self.workload, self.flags, call)
        return clock.roofline_seconds(tilec, self.target, self.workload, size)


class BusyShare(Measurement):
    """The blocks of the launch, over the SMs."""

    def take(self, tilec: Path) -> float:
        with clock.simulator(tilec, self.target) as device:
            call = compiling.describe(device, tilec, self.workload, self.flags)
            return call.grid[0] / device.attribute(SM_COUNT)


def linear(m: int, n: int, k: int) -> Workload:
    return product("linear", "linear", m, n, k)


def made_for_its_sizes(workload: Workload) -> Workload:
    defines = " ".join(f"-D {name}={size}" for name, size in workload.sizes.items())
    return replace(workload, source=f"{workload.source} {defines}")


def ratios(figures: tuple[float, ...]) -> list[float]:
    """Of the first half's to the second's."""
    half = len(figures) // 2
    return [a / b for a, b in zip(figures[:half], figures[half:], strict=True)]


def linear_rows(target: str) -> Iterator[Threshold]:
    workloads = [linear(m, *layer) for layer in LAYERS for m in ROWS]
    times: list[Measurement] = [PredictedTime(each, target, DEFAULT) for each in workloads]
    exact = [PredictedTime(made_for_its_sizes(each), target, DEFAULT) for each in workloads]
    name = f"linear: time over the plan's for just that size, at worst, {target}"
    yield Threshold(name, [*times, *exact], lambda *x: max(ratios(x)), 1.15)
    needs = [*(Roofline(each, target, DEFAULT) for each in workloads), *times]
    name = f"linear: share of the roofline, on average, {target}"
    yield Threshold(name, needs, lambda *x: statistics.mean(ratios(x)), 0.75, is_least=True)
    name = f"linear: share of the roofline, at worst, {target}"
    yield Threshold(name, needs, lambda *x: min(ratios(x)), 0.55, is_least=True)


def matrix_work(name: str, workload: Workload, target: str, limit: float) -> Threshold:
    def figure(counts: Counts) -> float:
        return 2 * counts["matrix_products"] / workload.flop

    needs: list[Measurement] = [SimulatedCounts(workload, target, DEFAULT)]
    return Threshold(f"{name}: matrix work over the useful, {target}", needs, figure, limit)


def busy_share(name: str, workloads: list[Workload], target: str, limit: float) -> Threshold:
    needs: list[Measurement] = [BusyShare(each, target, DEFAULT) for each in workloads]
    name = f"{name}: blocks over SMs, {target}"
    return Threshold(name, needs, lambda *x: min(x), limit, is_least=True)


def small_result_rows(target: str) -> Iterator[Threshold]:
    thin = [linear(16, *layer) for layer in LAYERS]
    for each in thin[:2]:
        yield matrix_work(each.name, each, target, 1.1)
    yield busy_share("linear, M = 16", thin, target, 0.75)
    if target == "sm_90a":
        deep = [product("", kernel, 64, 256, 32768) for kernel in ("linear", "matmul")]
        yield busy_share("64x256x32768", deep, target, 0.5)
    yield busy_share("decode_parts 32k", [BY_NAME["decode_parts 32k"]], target, 0.5)
    yield matrix_work("convolution 56x56x64", BY_NAME["convolution 56x56x64"], target, 1.3)


def alignment_rows(target: str) -> Iterator[Threshold]:
    """A few tiles of the plan that large launches take."""
    for name, n, k, limit in [("odd N", 255, 4096, 1.6), ("K = 4100", 256, 4100, 3)]:
        runs = [linear(256, n, k), linear(256, 256, 4096)]
        needs: list[Measurement] = [SimulatedCounts(each, target, "--plans 1") for each in runs]
        name = f"linear, {name}: instructions over the aligned case's, {target}"
        yield Threshold(name, needs, lambda a, b: a["instructions"] / b["instructions"], limit)


def stream_rows(target: str) -> Iterator[Threshold]:
    kernels = [
        ("softmax", "examples/softmax.tile", "N"),
        ("rmsnorm", f"{NORMS} rmsnorm", "N"),
        ("layernorm", f"{NORMS} layernorm", "D"),
    ]
    groups = {"64 to 16k": [64, 256, 1024, 4096, 16384], "32k": [32768], "128k": [131072]}
    for (kernel, source, axis), (group, lengths) in itertools.product(kernels, groups.items()):
        runs = [Workload(kernel, source, {"M": max(2**26 // n, 1024), axis: n}) for n in lengths]
        needs: list[Measurement] = [Roofline(each, target, DEFAULT) for each in runs]
        needs += [PredictedTime(each, target, DEFAULT) for each in runs]
        name = f"{kernel}, rows of {group}: share of the bandwidth, {target}"
        yield Threshold(name, needs, lambda *x: min(ratios(x)), 0.8, is_least=True)


@dataclass
class Cost:
    megabytes: float  # Of PTX.
    seconds: float  # Of the processor, to compile it.
    anew: float  # The microseconds to check a call and choose,
    again: float  # and those for a call that was made before.


class LauncherCost(Measurement):
    def take(self, tilec: Path) -> Cost:
        with tempfile.TemporaryDirectory() as folder:
            source, program = Path(folder, "launcher.c"), Path(folder, "choosing")
            words = ["compile", self.workload.source, *self.flags.split(), "-o", str(source)]
            subprocess.run([tilec, *words], check=True)
            used = resource.getrusage(resource.RUSAGE_CHILDREN)
            lines = re.findall(r'^  "(.*)",?$', source.read_text(), re.MULTILINE)
            timer = Path(__file__).with_name("choosing.c.in")
            subprocess.run(["cc", "-O2", "-I", folder, "-xc", timer, "-o", program], check=True)
            seconds = subprocess.run([program], capture_output=True, check=True).stdout.split()
        size = sum(len(re.sub(r"\\.", " ", line)) for line in lines)
        return Cost(size / 1e6, used.ru_utime + used.ru_stime, *(1e6 * float(x) for x in seconds))


def cost_rows() -> Iterator[Threshold]:
    matmul = Workload("matmul", "matmul", {})
    several, one = (LauncherCost(matmul, FLEET, options) for options in (DEFAULT, "--plans 1"))
    yield Threshold("matmul for three targets: MB of PTX", [several], lambda x: x.megabytes, 3)
    yield Threshold("host: seconds to compile that", [several], lambda x: x.seconds, 3)
    name = "host: microseconds that choosing adds to a launch"
    yield Threshold(name, [several, one], lambda a, b: a.again - b.again, 0.3)
    yield Threshold(f"{name} of a new size", [several, one], lambda a, b: a.anew - b.anew, 0.3)


def all_thresholds() -> list[Threshold]:
    kinds = [linear_rows, small_result_rows, alignment_rows, stream_rows]
    rows = [row for kind in kinds for target in TARGETS for row in kind(target)]
    return [replace(row, shortfall=SHORTFALLS.get(row.name)) for row in [*rows, *cost_rows()]]


def plot(tilec: Path, path: Path, jobs: int) -> None:
    from matplotlib import pyplot  # Nothing else needs it.

    workloads = [linear(m, *LAYERS[0]) for m in ROWS]
    exact = [made_for_its_sizes(each) for each in workloads]
    curves = {
        "roofline": (Roofline, workloads, DEFAULT, "k:"),
        "compiled for each size": (PredictedTime, exact, DEFAULT, "C2--"),
        "chosen at launch": (PredictedTime, workloads, DEFAULT, "C0o-"),
        "--plans 1": (PredictedTime, workloads, "--plans 1", "C3-"),
    }
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "tilec"})
    figure, panels = pyplot.subplots(1, len(TARGETS), figsize=(9, 3.6), layout="constrained")
    for panel, target in zip(panels, TARGETS, strict=True):
        for label, (kind, runs, options, style) in curves.items():
            wanted: list[Measurement] = [kind(each, target, options) for each in runs]
            taken = take_all(tilec, wanted, jobs)
            speeds = [each.workload.flop / taken[each.key] / 1e12 for each in wanted]
            panel.loglog(ROWS, speeds, style, label=label, markersize=3)
        card = clock.describe_card(tilec, target)["name"]
        panel.set(title=f"{card}, N = K = {CHANNELS}", xlabel="M", ylabel="predicted TFLOP/s")
        panel.xaxis.set_major_formatter("{x:g}")
        panel.yaxis.set_major_formatter("{x:g}")
    panels[0].legend()
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def main() -> int:
    parser = thresholds.make_parser(__doc__)
    parser.add_argument("--plot", type=Path, metavar="FILE", help="draw this, and judge nothing")
    options = thresholds.parse_arguments(parser)
    if not options.plot:
        return thresholds.report(all_thresholds(), options)
    plot(options.tilec, options.plot, options.jobs)
    return 0


if __name__ == "__main__":
    sys.exit(main())
