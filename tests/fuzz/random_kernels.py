#!/usr/bin/env python3
"""Runs `tilec verify` on random kernels, with random targets, overrides and sizes, and has ptxas
assemble each if there is one. A failure is shrunk to a small kernel and saved with its command.

    tests/fuzz/random_kernels.py --first 1 --count 200 --jobs 2
    tests/fuzz/random_kernels.py --first 57 --show
"""

import argparse
import collections
import functools
import itertools
import math
import multiprocessing
import os
import random
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))

from generate_kernel import Generator, generate
from generate_passes import PassesGenerator
from generate_pipelines import PipelineGenerator
from generate_slices import FAVOURITES
from kernel_text import Kernel, smaller_kernels

from harness import PTXAS, TILEC, UNREACHED

# The values of --mma and --copy that each target takes.
TARGETS = {
    **{f"sm_{number}": (["fma"], ["sync"]) for number in (13, 20, 35, 52, 60, 61)},
    **{f"sm_{number}": (["fma", "wmma", "mma"], ["sync"]) for number in (70, 72, 75)},
    **{f"sm_{number}": (["fma", "wmma", "mma"], ["sync", "async"]) for number in (80, 86, 89)},
    **{f"sm_{number}": (["fma", "mma"], ["sync", "async", "tma"]) for number in (90, 100, 120)},
    "sm_90a": (["fma", "mma", "wgmma"], ["sync", "async", "tma"]),
}
USUAL_TARGETS = [*TARGETS, *["sm_61", "sm_75"] * 2, *["sm_80"] * 4, *["sm_90a"] * 12]
# What the compiler may rightly refuse: an override, or tiles too large for the chip.
REFUSAL = re.compile(
    r"--(mma|copy|warps|stages|cluster)|KiB of shared memory|registers a thread|bytes of parameters"
)
# A random kernel may hold code that cannot run, write nothing at its sizes, or be too large for its
# registers. Any other warning of verify's says that it could not judge a result.
HARMLESS = re.compile(rf"{UNREACHED.pattern}|no case wrote anything|so it may spill")
SCHEDULES = """persistent order tma-store overlap ping-pong fragments peel fold rescale totals
converter sides swap unroll reverse split""".split()
# A kernel's time grows with its weight, the elements of all its tiles, so most are light.
WEIGHTS = [1 << 12] * 40 + [1 << 14] * 30 + [1 << 15] * 20 + [1 << 16] * 9 + [1 << 20]
SHARE_WITH_PLANS, SHARE_OF_VIEWS = 0.15, 0.04
PIPELINE_WEIGHT = 1 << 16  # A loop of several products needs this much more.
TIME_LIMIT = 300


@dataclass
class Case:
    kernel: Kernel
    target: str
    overrides: list[str]
    fixed: set[str]  # The dimensions given with -D.
    leaves_sizes_open: bool

    def compile_flags(self) -> list[str]:
        sizes = self.kernel.sizes
        defines = [f"-D {name}={sizes[name]}" for name in sizes if name in self.fixed]
        return " ".join(["--target", self.target, "--plans 1", *self.overrides, *defines]).split()

    def verify_flags(self) -> list[str]:
        return [*self.compile_flags(), "--quick"] + [
            f"{name}={size}"
            for name, size in self.kernel.sizes.items()
            if name not in self.fixed and not (self.leaves_sizes_open and name[0] == "N")
        ]


@dataclass
class Outcome:
    verdict: str  # "passed", "refused" or "failed".
    cause: str = ""  # The same for two failures of one kind.
    output: str = ""


def random_plans(chooser: random.Random, kernel: Kernel) -> list[str]:
    """Flags for further plans, which split a loop where its dimension alone is long, and views."""
    flags = []
    if chooser.random() < SHARE_WITH_PLANS and kernel.sizes:
        sizes = [f"{name}={8 if name in kernel.grid else 1 << 16}" for name in kernel.sizes]
        flags += ["--plans 3", *([f"--sizes {','.join(sizes)}"] if chooser.random() < 0.7 else [])]
    for name, text in kernel.parameters.items():
        is_packed = re.search(r"\b(i4|u4|b1|e2m1)\b", text + " ".join(kernel.constants.values()))
        if re.search(r"\[.*,.*\]$", text) and not is_packed and chooser.random() < SHARE_OF_VIEWS:
            flags.append(f"--transposed {name}")
    return flags


def random_case(seed: int, arguments: argparse.Namespace) -> Case:
    chooser = random.Random(seed)
    weight = chooser.choice(WEIGHTS) * arguments.weight
    kind = Generator
    roll = random.Random(f"kind {seed}").random()
    if roll < arguments.pipelines:
        kind, weight = PipelineGenerator, weight + PIPELINE_WEIGHT * arguments.weight
    elif roll > 1 - arguments.passes:
        kind = PassesGenerator
    kernel = generate(kind, seed, arguments.type or FAVOURITES, arguments.sparsity, weight)
    target = chooser.choice(arguments.target or USUAL_TARGETS)
    if target == "sm_13" and re.search(r"\b(print|assert)\(", kernel.text()):
        target = "sm_20"  # The first that has them.
    families, methods = TARGETS[target]
    choices = {"mma": families, "copy": methods, "warps": list("12448"), "stages": list("12345")}
    choices["without"] = [",".join(chooser.sample(SCHEDULES, chooser.randint(1, 4)))]
    for extent in (int(each) for each in kernel.constants.values() if each.isdigit()):
        strips = extent // (extent & -extent)
        choices["warps"] += [str(strips << n) for n in range(3) if strips > 1 and strips << n <= 16]
    if "tma" in methods:
        choices["cluster"] = list("1248")
    overrides = [
        f"--{name} {chooser.choice(values)}"
        for name, values in choices.items()
        if chooser.random() < 0.15
    ]
    share = chooser.choice([0, 0, 0, 0.3, 1])
    fixed = {name for name in kernel.sizes if chooser.random() < share}
    leaves_sizes_open = chooser.random() < 0.15
    overrides += random_plans(random.Random(f"plans {seed}"), kernel)
    return Case(kernel, target, overrides, fixed, leaves_sizes_open)


def execute(command: list[str], settings: dict[str, str] | None = None) -> tuple[int, str]:
    try:
        done = subprocess.run(
            command,
            env=os.environ | (settings or {}),
            capture_output=True,
            text=True,
            errors="replace",
            timeout=TIME_LIMIT,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return 124, f"error: no end after {TIME_LIMIT} s"
    return done.returncode, done.stderr + done.stdout


def failure(status: int, output: str) -> Outcome:
    """Names the cause by the first complaint, without its numbers and names."""
    complaints = re.sub(r"^(ok|FAIL) .*", "", output, flags=re.MULTILINE)
    found = re.search(r"(?:error|hazard|fatal|Assertion|ERROR)\b.*", complaints)
    cause = found.group() if found else "wrong result" if "FAIL" in output else f"status {status}"
    return Outcome("failed", re.sub(r"`[^`]*`|'[^']*'|\S*\d\S*", "_", cause)[:70], output)


class Runner:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.tilec, self.ptxas, self.device = arguments.tilec, arguments.ptxas, arguments.device

    def assemble(self, case: Case, source: Path) -> Outcome:
        ptx = source.with_suffix(".ptx")
        status, output = execute(
            [self.tilec, "compile", str(source), *case.compile_flags(), "-o", str(ptx)]
        )
        if status or not self.ptxas:
            return failure(status, output) if status else Outcome("passed")
        # A current ptxas starts at Turing, but holds a file to the file's own .target.
        target = case.target if case.target[-1] == "a" or int(case.target[3:]) > 75 else "sm_75"
        # -O1 is the quickest level, -O0 included.
        status, output = execute([self.ptxas, "-O1", f"-arch={target}", str(ptx), "-o", os.devnull])
        return failure(status, output) if status else Outcome("passed")

    def run(self, case: Case, assembles: bool = True) -> Outcome:
        with tempfile.TemporaryDirectory() as folder:
            source = Path(folder, "random.tile")
            source.write_text(case.kernel.text())
            outcome = self.verify(case, source)
            is_right = outcome.verdict == "passed"
            return self.assemble(case, source) if is_right and assembles else outcome

    def verify(self, case: Case, source: Path) -> Outcome:
        # The clock follows each launch too, and fails it if it cannot.
        timing = {"TILEC_SIM_TIME": "quiet", "TILEC_PTXAS": "none"}
        command = [self.tilec, "verify", str(source), *case.verify_flags(), "--device", self.device]
        status, output = execute(command, timing)
        errors = [line for line in output.splitlines() if "error:" in line]
        if status == 1 and errors and REFUSAL.search(errors[0]):
            return replace(failure(status, output), verdict="refused")
        for warning in re.findall(r"^\S.*: warning: .*", output, re.MULTILINE):
            if not status and not HARMLESS.search(warning):
                return Outcome("failed", "not checked", output)
        has_compared = re.search("^ok ", output, re.MULTILINE)
        return Outcome("passed") if has_compared and not status else failure(status, output)


def smaller_cases(case: Case) -> Iterator[Case]:
    for override in case.overrides:
        yield replace(case, overrides=[other for other in case.overrides if other != override])
    if case.fixed or case.leaves_sizes_open:
        yield replace(case, fixed=set(), leaves_sizes_open=False)
    for kernel in smaller_kernels(case.kernel):
        yield replace(case, kernel=kernel)


def shrink(runner: Runner, case: Case, outcome: Outcome, seconds: float) -> tuple[Case, Outcome]:
    """Goes round the smaller cases, taking each that fails in the same way, until none does."""
    deadline = time.monotonic() + seconds
    assembles = "ptxas" in outcome.output
    position, has_shrunk = 0, False
    while time.monotonic() < deadline:
        smaller = next(itertools.islice(smaller_cases(case), position, None), None)
        if smaller is None and not has_shrunk:
            break
        if smaller is None:
            position, has_shrunk = 0, False
            continue
        tried = runner.run(smaller, assembles)
        if (tried.verdict, tried.cause) == (outcome.verdict, outcome.cause):
            case, outcome, has_shrunk = smaller, tried, True
        else:
            position += 1
    return case, outcome


def save(path: Path, case: Case, outcome: Outcome) -> str:
    command = shlex.join(["tilec", "verify", str(path), *case.verify_flags()])
    text = f"# {command}\n{case.kernel.text()}"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    complaints = [line for line in outcome.output.splitlines() if not line.startswith("ok ")]
    return text + "\n".join(complaints[:12])


def parse_arguments() -> argparse.Namespace:
    build = TILEC.parents[1]
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--first", type=int, default=1, help="the first seed")
    parser.add_argument("--count", type=int, default=100, help="how many seeds to try")
    parser.add_argument("--minutes", type=float, default=math.inf, help="stop early after this")
    parser.add_argument("--jobs", type=int, default=1, help="how many seeds to try at a time")
    parser.add_argument("--weight", type=float, default=1, help="a factor on the kernels' size")
    parser.add_argument("--target", action="append", choices=TARGETS, help="try only these")
    parser.add_argument(
        "--type", action="append", choices=sorted({*FAVOURITES}), help="for most products"
    )
    parser.add_argument("--sparsity", type=float, default=0.12, help="the share that use `expand`")
    parser.add_argument(
        "--pipelines", type=float, default=0.3, help="the share that are a loop of products"
    )
    parser.add_argument(
        "--passes", type=float, default=0.05, help="the share that walk rows several times"
    )
    parser.add_argument(
        "--device", choices=["sim", "gpu"], default="sim", help="a GPU must load each --target"
    )
    parser.add_argument("--tilec", default=str(TILEC))
    parser.add_argument("--ptxas", default=PTXAS or shutil.which("ptxas"), help="empty for none")
    parser.add_argument("--failures", type=Path, default=build / "failures", help="where they go")
    parser.add_argument("--shrink", type=float, default=60, help="seconds for each failure")
    parser.add_argument("--show", action="store_true", help="only print the first seed's kernel")
    return parser.parse_args()


def try_seed(arguments: argparse.Namespace, seed: int) -> tuple[int, Case, Outcome]:
    """Gives up one override after another while the compiler refuses them."""
    case = random_case(seed, arguments)
    runner = Runner(arguments)
    outcome = runner.run(case)
    while outcome.verdict == "refused" and case.overrides:
        blamed = [each for each in case.overrides if each.split()[0] in outcome.cause]
        dropped = (blamed or case.overrides)[0]
        case = replace(case, overrides=[each for each in case.overrides if each != dropped])
        outcome = runner.run(case)
    return seed, case, outcome


def totals(verdicts: collections.Counter[str]) -> str:
    return ", ".join(f"{verdicts[name]} {name}" for name in ("passed", "refused", "failed"))


def campaign(arguments: argparse.Namespace) -> collections.Counter[str]:
    verdicts: collections.Counter[str] = collections.Counter()
    causes: collections.Counter[str] = collections.Counter()
    deadline = time.monotonic() + 60 * arguments.minutes
    seeds = range(arguments.first, arguments.first + arguments.count)
    with multiprocessing.Pool(arguments.jobs) as pool:
        for seed, case, outcome in pool.imap(functools.partial(try_seed, arguments), seeds):
            verdicts[outcome.verdict] += 1
            causes[outcome.cause] += 1
            if outcome.verdict != "passed":
                print(f"seed {seed} {outcome.verdict} on {case.target}: {outcome.cause}")
            is_news = causes[outcome.cause] <= 2 or outcome.cause == "wrong result"
            if outcome.verdict == "failed" and is_news:
                runner = Runner(arguments)
                smallest = shrink(runner, case, outcome, arguments.shrink)
                print(save(arguments.failures / f"seed_{seed}.tile", *smallest))
            if verdicts.total() % 50 == 0:
                print(f"to seed {seed}: {totals(verdicts)}", flush=True)
            if time.monotonic() > deadline:
                break
    return verdicts


def main() -> int:
    arguments = parse_arguments()
    os.environ["TILEC_SIM_STRICT"] = "1"
    if arguments.show:
        case = random_case(arguments.first, arguments)
        print(f"# {shlex.join(case.verify_flags())}\n{case.kernel.text()}", end="")
        return 0
    if not arguments.ptxas:
        print("no ptxas: the kernels are run but not assembled")
    with tempfile.TemporaryDirectory() as tempfile.tempdir:  # For what a stopped job leaves.
        verdicts = campaign(arguments)
    print(totals(verdicts))
    return 1 if verdicts["failed"] or not verdicts["passed"] else 0


if __name__ == "__main__":
    sys.exit(main())
