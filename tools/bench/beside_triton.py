#!/usr/bin/env python3
"""Prints Triton's counts and predicted times beside tilec's, in Markdown. It needs no GPU.

A count is of the main loop's machine instructions, for a million FLOP, and is not a speed. Of two
usual configurations, Triton gets the one that is predicted to be faster. Both sides' times take the
registers and spills of the same ptxas.
"""

import argparse
import functools
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import clock
import compiling
import parallel
import sass
from calls import Call
from tables import markdown, microseconds
from workloads import BY_NAME

HERE = Path(__file__).resolve().parent
NAMES = ["matmul f16 4096x4096x4096", "attention d128 4x4k causal"]
NAMES += ["attention_where d128 grouped 8k causal", "varlen_attention 8x4k", "flex 8k"]
NAMES += ["attention_backward 4k", "ragged 8x512", "w4a16 16x14336x4096", "w4a16 4096x14336x4096"]
NAMES += ["dequantize_matmul 4096x14336x4096", "fp8_block 4096x14336x4096"]

Figures = tuple[float, float | None]  # The seconds and the count.


def predict(tilec: Path, target: str, call: Call) -> float:
    with clock.simulator(tilec, target) as device:
        return clock.predict(device, call)


def of_tilec(tilec: Path, name: str, target: str) -> Figures:
    workload = BY_NAME[name]
    rows = (
        " -D M=16" if workload.sizes.get("M") == 16 else ""
    )  # Triton's tiles are chosen for it too.
    with clock.simulator(tilec, target) as device:
        call = compiling.describe(device, tilec, workload, f"--target {target}{rows}")
    return predict(tilec, target, call), sass.measure(call.ptx, asks_both=False).per_mflop


def of_triton(tilec: Path, python: Path, name: str, target: str) -> Figures:
    command = [str(python), str(HERE / "triton_launches.py"), target.strip("sm_a"), name]
    cache = {"TRITON_CACHE_DIR": str(compiling.ROOT / "build/triton-calls/cache")}
    done = subprocess.run(command, stdout=subprocess.PIPE, env=os.environ | cache, check=False)
    timed, fault = [], "Triton does not compile it"
    for call in map(Call.from_json, json.loads(done.stdout or "[]")):
        try:
            timed.append((predict(tilec, target, call), call))
        except RuntimeError as error:  # As when it asks for too much shared memory.
            fault = str(error)
    if not timed:
        raise RuntimeError(fault)
    seconds, call = min(timed, key=lambda each: each[0])
    return seconds, sass.measure(call.ptx, asks_both=False).per_mflop


def cells(figures: Figures | RuntimeError) -> list[str]:
    if isinstance(figures, RuntimeError):
        print(f"beside_triton.py: {figures}", file=sys.stderr)
        return ["-", "-"]
    return [f"{figures[1]:,.0f}" if figures[1] else "-", microseconds(figures[0])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add, venv = parser.add_argument, compiling.ROOT / "build/bench-venv"
    add("--tilec", type=Path, default=compiling.default_program(), help="the built program")
    add("--python", type=Path, default=venv / "bin/python", help="one that has Triton")
    add("--match", default="", metavar="REGEX", help="only such rows, as in 'flex 8k, sm_80'")
    add("--jobs", type=int, default=min(os.cpu_count() or 1, 8), help="measurements at once")
    options = parser.parse_args()
    if not options.python.exists():
        parser.error(f"there is no {options.python}; tools/bench/static installs it")
    os.environ["TILEC_PTXAS"] = str(sass.PTXAS[13])
    problems = [(name, target) for target in ("sm_80", "sm_90a") for name in NAMES]
    problems = [each for each in problems if re.search(options.match, ", ".join(each))]
    tilec, tasks = options.tilec.resolve(), []
    for problem in problems:
        tasks.append(functools.partial(of_tilec, tilec, *problem))
        tasks.append(functools.partial(of_triton, tilec, options.python, *problem))
    answers = [cells(each) for each in parallel.run_all(tasks, options.jobs)]
    rows = [["Workload", "Target", "Count", "Triton's", "Predicted us", "Triton's"]]
    for (name, target), ours, peer in zip(problems, answers[::2], answers[1::2], strict=True):
        rows.append([name, f"`{target}`", ours[0], peer[0], ours[1], peer[1]])
    print(*markdown(rows, text_columns=2), sep="\n")


if __name__ == "__main__":
    main()
