"""Sets tilec beside Triton and CUTLASS with no GPU. tools/bench/static installs them and runs this.

The parts: `code` counts the main loop's machine instructions, `time` measures compilation, `growth`
measures it for ever longer kernels, and `simulate` reads the simulator's counts. No figure here is
a kernel's speed. Below sm_75, loops are counted only if $NVDISASM_12 names a CUDA 12 nvdisasm.
"""

import argparse
import ctypes
import functools
import json
import math
import os
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import sass
from tables import align

sys.path.append(str(Path(__file__).resolve().parents[2] / "examples/python"))
from launch import Driver, Launch, Module, Tensor
from scalars import evaluate

HERE = Path(__file__).resolve().parent


@dataclass
class Problem:
    source: str  # A built-in kernel and its flags.
    target: str
    triton: dict[str, Any]  # A usual configuration, and not the result of tuning.
    cutlass: int | None = None  # PEER in cutlass_peer.cu.

    @property
    def name(self) -> str:
        return f"{self.source.replace('-D ', '')} {self.target}"

    @property
    def flags(self) -> list[str]:
        return [*self.source.split(), "--target", self.target, "--assume-aligned"]


def tiles(warps: int, stages: int, **constants: int) -> dict[str, Any]:
    return {"num_warps": warps, "num_stages": stages, **constants}


PROBLEMS = [
    Problem("matmul", "sm_61", tiles(4, 2, BM=64, BN=64, BK=16)),
    Problem("matmul", "sm_75", tiles(4, 2, BM=64, BN=64, BK=16), 75),
    Problem("matmul", "sm_80", tiles(8, 3, BM=128, BN=256, BK=64), 80),
    Problem("matmul", "sm_90a", tiles(8, 3, BM=128, BN=256, BK=64), 90),
    Problem("matmul -D T=f32", "sm_80", tiles(8, 3, BM=128, BN=128, BK=16), 32),
    *(
        Problem(
            f"attention -D D={size} -D CAUSAL={str(causal).lower()}",
            target,
            tiles(4 if size == keys == 64 else 8, 3, D=size, BM=128, BN=keys, CAUSAL=causal),
        )
        for target, keys in [("sm_80", 64), ("sm_90a", 128)]
        for size in (128, 64)
        for causal in (False, True)
    ),
]


@dataclass
class Compiled:
    ptx: str
    milliseconds: float  # Of the processor, in user and system mode.
    mib: float  # The peak resident size.


def run_timed(command: list[str], text: str = "", **environment: str) -> Compiled:
    """Runs a command on `text`, and takes its standard output for the PTX."""
    with tempfile.TemporaryFile("w+") as given:
        given.write(text)
        given.seek(0)
        child = subprocess.Popen(
            command, stdin=given, stdout=subprocess.PIPE, text=True, env=os.environ | environment
        )
        output = child.stdout.read() if child.stdout else ""
        _, child.returncode, usage = os.wait4(child.pid, 0)
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, command[0])
    return Compiled(output, 1000 * (usage.ru_utime + usage.ru_stime), usage.ru_maxrss / 1024)


def fastest(runs: list[Compiled]) -> Compiled:
    return min(runs, key=lambda run: run.milliseconds)


def by_tilec(program: str, problem: Problem) -> Compiled:
    return run_timed([program, "compile", *problem.flags])


def triton_worker(problem: Problem) -> None:
    """Prints the PTX, and last the time of Triton's own compile step: without its import, the hash
    that it takes of itself, or the ptxas that it runs."""
    from triton.runtime.cache import triton_key

    import triton_peers

    triton_key()
    name, element = problem.source.split()[0], "fp32" if "f32" in problem.source else "fp16"
    capability = int(re.findall(r"\d+", problem.target)[0])
    start = time.process_time()
    ptx = triton_peers.compile_ahead(name, capability, element, problem.triton)
    print(ptx, 1000 * (time.process_time() - start), sep="\n")


def by_triton(program: str, problem: Problem) -> Compiled:
    with tempfile.TemporaryDirectory() as cache:
        command = [sys.executable, __file__, program, "--triton", str(PROBLEMS.index(problem))]
        done = run_timed(command, TRITON_CACHE_DIR=cache, TRITON_DEFAULT_FP_FUSION="1")
    ptx, _, milliseconds = done.ptx.rstrip().rpartition("\n")
    return Compiled(ptx, float(milliseconds), done.mib)


@functools.cache
def by_cutlass(peer: int, target: str) -> Compiled:
    headers = sass.PACKAGES / "cutlass_library/source/include"
    with tempfile.NamedTemporaryFile("r", suffix=".ptx") as output:
        command = [str(sass.CUDA_13 / "bin/nvcc"), str(HERE / "cutlass_peer.cu"), "-o", output.name]
        command += ["-ptx", "-w", "-O3", "-std=c++17", "--expt-relaxed-constexpr", "-DNDEBUG"]
        done = run_timed([*command, f"-arch={target}", f"-DPEER={peer}", f"-I{headers}"])
        return Compiled(Path(output.name).read_text(), done.milliseconds, done.mib)


def by_flash_attention(tilec: str, problem: Problem) -> Compiled:
    command = [tilec, "targets", problem.target, "--format", "json"]
    card = json.loads(subprocess.check_output(command))[0]["card"]
    settings = [str(card["sms"]), str(problem.triton["D"]), str(problem.triton["CAUSAL"]).lower()]
    python = HERE.parents[1] / "build/flash-venv/bin/python"
    return run_timed([str(python), str(HERE / "flash_peer.py"), problem.target, *settings])


def figure(number: float | None) -> str:
    return "-" if number is None else f"{number:,.0f}"


def code_table(options: argparse.Namespace, problems: list[Problem]) -> list[list[str]]:
    rows = [["main loop", "by", "instructions", "per MFLOP", "registers", "spilled", "notes"]]
    for problem in problems:
        makers = {
            "tilec": functools.partial(by_tilec, options.tilec, problem),
            "Triton": functools.partial(by_triton, options.tilec, problem),
        }
        if problem.cutlass:
            makers["CUTLASS"] = functools.partial(by_cutlass, problem.cutlass, problem.target)
        if problem.source.startswith("attention"):
            makers["FlashAttention"] = functools.partial(by_flash_attention, options.tilec, problem)
        for label in (each for each in makers if each in ["tilec", *options.peers.split(",")]):
            try:
                code = sass.measure(makers[label]().ptx)
                numbers = [code.loop, code.per_mflop, code.registers, code.spilled_bytes]
                cells = [*map(figure, numbers), " ".join(code.notes)]
            except subprocess.CalledProcessError:
                cells = ["-", "-", "-", "-", "did not compile"]
            rows.append([problem.name if label == "tilec" else "", label, *cells])
    return rows


def time_table(options: argparse.Namespace, problems: list[Problem]) -> list[list[str]]:
    rows = [["compile time", "tilec ms", "MiB", "Triton ms", "MiB", "ratio"]]
    ratios = []
    for problem in problems:
        ours = fastest([by_tilec(options.tilec, problem) for _ in range(options.runs)])
        cells = ["-", "-", "-"]
        if "Triton" in options.peers:
            peer = fastest([by_triton(options.tilec, problem) for _ in range(options.runs)])
            ratios.append(peer.milliseconds / ours.milliseconds)
            cells = [figure(peer.milliseconds), figure(peer.mib), f"{ratios[-1]:.1f}"]
        rows.append([problem.name, figure(ours.milliseconds), figure(ours.mib), *cells])
    if ratios:
        rows.append(["geometric mean", "", "", "", "", f"{statistics.geometric_mean(ratios):.1f}"])
    # Linux counts what a process held before its exec, which is this script's own memory.
    floor = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return [*rows, ["least that can be measured", "", figure(floor), "", "", ""]]


def long_kernel(steps: int) -> str:
    """A chain of products, each with its own loads and arithmetic."""
    body = "".join(
        f"  t = f16(max(dot(t, w[{step}, 0 +: 64, 0 +: 64]) + bias[{step}, 0 +: 64], 0.0))\n"
        for step in range(steps)
    )
    return (
        "kernel chain(x: f16[M, 64], w: f16[L, 64, 64], bias: f32[L, 64], out y: f16[M, 64])\n"
        "grid (i < cdiv(M, 64)) {\n  var t = x[i*64 +: 64, 0 +: 64]\n"
        f"{body}  y[i*64 +: 64, 0 +: 64] = t\n}}\n"
    )


def growth_table(options: argparse.Namespace, _: list[Problem]) -> list[list[str]]:
    lengths = [4, 8, 16, 32, 64]
    rows = [["ms for a chain of products", *map(str, lengths)]]
    for target in ("sm_61", "sm_80", "sm_90a"):
        command = [options.tilec, "compile", "-", "--target", target, "--assume-aligned"]
        runs = [[run_timed(command, long_kernel(n)) for _ in range(options.runs)] for n in lengths]
        rows.append([target, *(figure(fastest(each).milliseconds) for each in runs)])
    return rows


def simulate(driver: Driver, plan: dict[str, Any], sizes: dict[str, int]) -> dict[str, int]:
    """The simulator's counts for one launch on zeros."""
    kernel, context = plan["kernels"][0], ctypes.c_void_p()
    driver.call("tilecSimSetTarget", plan["target"].encode())
    driver.call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
    driver.call("cuCtxSetCurrent", context)
    values = evaluate(kernel["values"], sizes)
    arguments: dict[str, Any] = {}
    for parameter in kernel["parameters"]:
        shape, address = tuple(values[i] for i in parameter["shape"]), ctypes.c_uint64()
        size = ctypes.c_size_t(math.prod(shape) * parameter["element_bytes"])
        driver.call("cuMemAlloc_v2", ctypes.byref(address), size)
        driver.call("cuMemsetD8_v2", address, 0, size)
        strides = tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
        arguments[parameter["name"]] = Tensor(address.value, shape, strides) if shape else 1.0
    Launch(Module(driver, plan), arguments)()
    driver.call("cuCtxSynchronize")
    counts: dict[str, int] = {}
    name, count = ctypes.c_char_p(), ctypes.c_uint64()
    while not driver.library.tilecSimGetStatistic(len(counts), *map(ctypes.byref, (name, count))):
        counts[(name.value or b"").decode()] = count.value
    driver.call("cuCtxSetCurrent", None)
    driver.call("cuDevicePrimaryCtxRelease_v2", 0)
    return counts


def share(part: int | None, whole: int) -> str:
    return f"{100 * part / whole:.0f}%" if part is not None and whole else "-"


def simulate_table(options: argparse.Namespace, problems: list[Problem]) -> list[list[str]]:
    """The main loop's own counts are the difference between a long run and a short one."""
    os.environ["TILEC_SIM_STATS"] = "quiet"
    driver = Driver(str(Path(options.tilec).parents[1] / "lib/tilec/libcuda.so.1"))
    driver.call("cuInit", 0)
    rows = [["simulated", "loop's bank conflicts", "sectors used", "loop's exp beside wgmma"]]
    for problem in problems:
        command = [options.tilec, "compile", *problem.flags, "--emit", "json"]
        plan = json.loads(subprocess.check_output(command))
        fixed = {"M": 256, "N": 256, "B": 1, "H": 1, "G": 1, "S": 256}
        short, long = (simulate(driver, plan, fixed | {"K": n, "L": n}) for n in (512, 1024))
        loop = {name: long[name] - short[name] for name in long}
        overlapped = loop.get("transcendental_overlapped") if "wgmma" in plan["ptx"] else None
        sectors = share(long["sectors_needed"], long["sectors_touched"])
        exponentials = share(overlapped, loop["transcendental"])
        rows.append([problem.name, figure(loop["bank_conflicts"]), sectors, exponentials])
    return rows


PARTS = {"code": code_table, "time": time_table, "growth": growth_table, "simulate": simulate_table}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tilec", help="the built program")
    parser.add_argument("--parts", default=",".join(PARTS), help="the default is all")
    parser.add_argument("--match", default="", metavar="REGEX", help="only these problems")
    parser.add_argument("--peers", default="Triton,CUTLASS", help="or FlashAttention; '' for none")
    parser.add_argument("--runs", type=int, default=3, help="a time is the least of so many")
    parser.add_argument("--triton", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    options.tilec = str(Path(options.tilec).resolve())
    if options.triton is not None:
        triton_worker(PROBLEMS[options.triton])
        return
    if unknown := set(options.parts.split(",")) - PARTS.keys():
        parser.error(f"no part is named {unknown.pop()}; choose from {', '.join(PARTS)}")
    problems = [problem for problem in PROBLEMS if re.search(options.match, problem.name)]
    for part in options.parts.split(","):
        print(*align(PARTS[part](options, problems)), "", sep="\n", flush=True)


if __name__ == "__main__":
    main()
