#!/usr/bin/env python3
"""Fits the clock's three constants to the H100's matmul timings, and to no others.

It rewrites them in isa/targets/hardware.def and builds tilec for each trial, which takes minutes.
Triton's rows count only where validate.py can compile them.
"""

import json
import math
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TABLE = ROOT / "isa/targets/hardware.def"
# What precedes each constant in the table, the step of its trials, and its limit. The timings
# hardly tell a higher clock with larger shares from a lower one with smaller, so the clock is held
# to that of the data sheet's peak.
CONSTANTS = [
    ("#define H100_LOADED ", 40.0, 1830),
    (".issue = ", 0.1, math.inf),
    (".l2 = ", 0.1, math.inf),
]
ROUNDS = 5
LONGEST_MOVE = 3  # In steps, for each round: the errors are linear only nearby.


def pattern(prefix: str) -> str:
    return rf"(?s)(FITTED.*?{re.escape(prefix)})([\d.]+)"


def errors_with(values: list[float]) -> list[float]:
    """The logarithm of predicted over measured time, for each matmul row."""
    text = TABLE.read_text()
    for (prefix, _, _), value in zip(CONSTANTS, values, strict=True):
        text = re.sub(pattern(prefix), rf"\g<1>{round(value, 2):.4g}", text, count=1)
    TABLE.write_text(text)
    subprocess.run([ROOT / "tools/tilec", "--version"], check=True, stdout=subprocess.DEVNULL)
    command = [str(ROOT / "tools/bench/validate.py"), "--format", "json"]
    rows = json.loads(subprocess.check_output([*command, "--match", "matmul|linear"]))["rows"]
    return [math.log(row["predicted"] / row["seconds"]) for row in rows if row["group"] == "matmul"]


def improve(values: list[float], errors: list[float]) -> list[float]:
    """One round of least squares, by descent along each constant in turn."""
    steps = [step for _, step, _ in CONSTANTS]
    slopes = []
    for i, step in enumerate(steps):
        tried = errors_with([value + step * (i == j) for j, value in enumerate(values)])
        slopes.append([after - before for after, before in zip(tried, errors, strict=True)])
    moves = [0.0] * len(values)
    for _ in range(10_000):
        for i, slope in enumerate(slopes):
            best = moves[i] - sum(s * e for s, e in zip(slope, errors, strict=True)) / sum(
                s * s for s in slope
            )
            room = (CONSTANTS[i][2] - values[i]) / steps[i]
            best = min(max(best, -LONGEST_MOVE, -values[i] / steps[i]), LONGEST_MOVE, room)
            errors = [e + s * (best - moves[i]) for s, e in zip(slope, errors, strict=True)]
            moves[i] = best
    return [
        abs(value + move * step) for value, move, step in zip(values, moves, steps, strict=True)
    ]


def main() -> None:
    values = [float(re.findall(pattern(name), TABLE.read_text())[0][1]) for name, _, _ in CONSTANTS]
    for turn in range(ROUNDS + 1):
        errors = errors_with(values)
        spread = math.sqrt(sum(error * error for error in errors) / len(errors))
        print(*(f"{value:.2f}" for value in values), f"rms {spread:.2%} of {len(errors)} rows")
        if turn < ROUNDS:
            values = improve(values, errors)


if __name__ == "__main__":
    main()
