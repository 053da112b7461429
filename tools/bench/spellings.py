#!/usr/bin/env python3
"""Spells workloads in other ways, and holds each predicted time within 10% of the original's.

examples:
  spellings.py
  spellings.py --match 'w4a16.*sm_80' --each      one rewrite at a time, to find which one matters
  spellings.py --match flex --rewrites axes+casts --keep /tmp/kernels

The rewrites are those of rewrites.py. By default each kernel gets three sets of them, which
together have them all. The status is 1 if a time differs by more, in either direction.
"""

import argparse
import os
import re
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import compiling
from measures import Measurement, PredictedTime, take_all
from rewrites import REWRITES
from syntax import read_kernel
from tables import align, microseconds
from workloads import BY_NAME, Workload

MOST_CHANGE = 0.1
SETS = [
    "if_for_where+masked_loads+sums+operands+lets_first+functions",
    "stepped+transposed+casts+lets_last+flat_grid",
    "where_for_if+exponentials+axes+index_tiles",
]
NAMES = ["linear gelu 4096x14336x4096", "swiglu 4096x14336x4096", "ragged 8x512"]
NAMES += ["w4a16 4096x14336x4096", "fp8_block 4096x14336x4096", "attention d128 4x4k causal"]
NAMES += ["varlen_attention 8x4k", "attention_backward 4k"]


def respell(workload: Workload, rewrites: str, folder: Path) -> Workload:
    """The workload itself, if none of the rewrites applies."""
    source, *flags = workload.source.split()
    path = compiling.ROOT / (source if "." in source else f"frontend/kernels/{source}.tile")
    kernel = read_kernel(path.read_text(), *re.findall(r"--kernel (\w+)", workload.source))
    original = str(kernel)
    for name in rewrites.split("+"):
        REWRITES[name](kernel)
    if str(kernel) == original:
        return workload
    file = folder / f"{workload.name.replace(' ', '_')}.{rewrites}.tile"
    file.write_text(str(kernel))
    return replace(workload, source=" ".join([str(file), *flags]))


def judge(name: str, before: float | RuntimeError, after: float | RuntimeError) -> list[str]:
    """A row's cells, of which the last is empty if the times are close."""
    if isinstance(before, RuntimeError) or isinstance(after, RuntimeError):
        return [
            name,
            "-",
            "-",
            "-",
            f"FAILED: {before if isinstance(before, Exception) else after}",
        ]
    change = after / before - 1
    verdict = "FAILED" if abs(change) > MOST_CHANGE else ""
    return [name, microseconds(before), microseconds(after), f"{change:+.1%}", verdict]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--tilec", type=Path, default=compiling.default_program(), help="the built program")
    add("--match", metavar="REGEX", help="these of all the workloads, as in 'flex 8k, sm_80'")
    add("--rewrites", nargs="+", default=SETS, metavar="A+B", help=f"of {', '.join(REWRITES)}")
    add("--each", action="store_const", dest="rewrites", const=[*REWRITES], help="all, one by one")
    add("--keep", type=Path, metavar="FOLDER", help="leave the rewritten kernels there")
    add("--jobs", type=int, default=min(os.cpu_count() or 1, 8), help="predictions at once")
    options = parser.parse_args()
    if unknown := {name for each in options.rewrites for name in each.split("+")} - {*REWRITES}:
        parser.error(f"no rewrite is named {unknown.pop()}")
    return options


def main() -> int:
    options = parse_arguments()
    originals = [
        PredictedTime(BY_NAME[name], target)
        for name in (BY_NAME if options.match else NAMES)
        for target in ("sm_80", "sm_90a")
        if re.search(options.match or "", f"{name}, {target}")
    ]
    if not originals:
        sys.exit(f"spellings.py: no workload matches '{options.match}'")
    with tempfile.TemporaryDirectory() as temporary:
        folder = (options.keep or Path(temporary)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        pairs: dict[str, tuple[Measurement, Measurement]] = {}
        for original in originals:
            for rewrites in options.rewrites:
                other = replace(original, workload=respell(original.workload, rewrites, folder))
                if other != original:
                    pairs[f"{other.workload.name}, {other.target}: {rewrites}"] = original, other
        wanted = [each for pair in pairs.values() for each in pair]
        times = take_all(options.tilec.resolve(), wanted, options.jobs)
    rows = [judge(name, times[a.key], times[b.key]) for name, (a, b) in pairs.items()]
    print(*align([["", "predicted us", "rewritten", "change", ""], *rows]), sep="\n")
    failures = sum(bool(row[-1]) for row in rows)
    print(f"{len(rows)} spellings: {failures} failed")
    return int(bool(failures))


if __name__ == "__main__":
    sys.exit(main())
