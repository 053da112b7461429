"""Assembles PTX and finds the main loop of the machine code. These are counts, not speeds."""

import os
import re
import subprocess
import sysconfig
import tempfile
from dataclasses import dataclass
from pathlib import Path

PACKAGES = Path(sysconfig.get_path("purelib"))
CUDA_13 = PACKAGES / "nvidia/cu13"
PTXAS = {12: PACKAGES / "nvidia/cuda_nvcc/bin/ptxas", 13: CUDA_13 / "bin/ptxas"}
# CUDA 13 knows nothing before this, and NVIDIA has no wheel of an older nvdisasm.
FIRST_OF_CUDA_13 = 75
NVDISASM = {12: os.environ.get("NVDISASM_12"), 13: CUDA_13 / "bin/nvdisasm"}


@dataclass
class Code:
    registers: int
    spilled_bytes: int  # The most under either ptxas,
    notes: list[str]  # and the C75xx notes of both.
    loop: int | None = None  # The main loop's instructions,
    per_mflop: float | None = None  # and how many of them all warps issue for a million FLOP.
    awaited_loads: int | None = None  # From global memory, in the iteration that issues them.


def flop(instruction: str) -> int:
    """Of one warp. A sparse product counts as a dense one."""
    if shape := re.match(r"[HIQB]GMMA(?:\.SP)?\.(\d+)x(\d+)x(\d+)\S* (?!RZ)", instruction):
        return 2 * int(shape[1]) * int(shape[2]) * int(shape[3]) // 4
    if shape := re.match(r"[HIQ]MMA(?:\.SP)?\.(16)(8)(\d+)\S* (?!RZ)", instruction):
        return 2 * int(shape[1]) * int(shape[2]) * int(shape[3])
    return 64 if instruction.startswith("FFMA") else 0


def find_loops(listing: str) -> list[list[str]]:
    """The instructions between each backward branch and its label, without their predicates."""
    code: list[str] = []
    labels: dict[str, int] = {}
    loops = []
    for line in listing.splitlines():
        if label := re.match(r"(\.L_\w+):", line):
            labels[label[1]] = len(code)
        elif found := re.match(r"\s*/\*[0-9a-f]+\*/\s*\{?\s*(@!?\w+)?\s*([A-Z][^;]*)", line):
            # A wait that fails is retried after the kernel's end, and branches back from there.
            is_return = not found[1] and bool(code) and code[-1].startswith("BRA")
            is_return = is_return and any("TRYWAIT" in each for each in code[-4:])
            code.append(found[2])
            target = re.match(r"BRA.*(\.L_\w+)", found[2])
            if target and target[1] in labels and not is_return:
                loops.append(range(labels[target[1]], len(code)))
    working = [loop for loop in loops if any(flop(code[i]) for i in loop)]
    return [
        code[loop.start : loop.stop]
        for loop in working
        if not any(other != loop and other[0] in loop and other[-1] in loop for other in working)
    ]


def main_loop(listing: str) -> tuple[list[str], int] | None:
    """The instructions and FLOP of the innermost loop with the most work; of equals, the shortest.

    Where there are matrix instructions, FMAs are not counted as work.
    """
    kind = "MMA" if re.search(r"MMA\.", listing) else "FFMA"
    loops = [(x, sum(flop(i) for i in x if kind in i)) for x in find_loops(listing)]
    return max((x for x in loops if x[1]), key=lambda x: (x[1], -len(x[0])), default=None)


def is_awaited(load: str, later: list[str]) -> bool:
    """Whether one of the later instructions needs what a load from global memory brings."""
    if load.startswith("LDGSTS"):
        return any(re.match(r"DEPBAR\.LE SB0, 0x0", each) for each in later)
    found = re.match(r"LDG(\S*) (?:P\w+, )?R(\d+)", load)
    if not found:
        return False
    bits = re.search(r"\.(64|128)\b", found[1])
    loaded = {int(found[2]) + i for i in range(int(bits[1]) // 32 if bits else 1)}
    # To write one of them, an instruction must wait too. Loads under opposite guards share theirs.
    others = (each for each in later if not each.startswith("LDG"))
    return any(loaded & set(map(int, re.findall(r"\bR(\d+)", each))) for each in others)


def count_awaited_loads(loop: list[str]) -> int:
    return sum(is_awaited(each, loop[i + 1 :]) for i, each in enumerate(loop))


def measure(ptx: str, asks_both: bool = True) -> Code:
    """Describes a module of one entry, as the newest ptxas that knows its target assembles it."""
    target = re.findall(r"\.target (sm_(\d+)\w*)", ptx)[0]
    releases = [12, 13] if int(target[1]) >= FIRST_OF_CUDA_13 else [12]
    if releases != [12] and float(re.findall(r"\.version ([\d.]+)", ptx)[0]) >= 9:
        releases = [13]
    with tempfile.TemporaryDirectory() as folder:
        source, cubin = Path(folder, "k.ptx"), Path(folder, "k.cubin")
        source.write_text(ptx)
        log = ""
        for release in releases if asks_both else releases[-1:]:
            command = [str(PTXAS[release]), "-v", f"-arch={target[0]}", str(source), f"-o={cubin}"]
            log += subprocess.check_output(command, text=True, stderr=subprocess.STDOUT)
        code = Code(
            int(re.findall(r"Used (\d+) registers", log)[-1]),
            max(map(int, re.findall(r"(\d+) bytes spill stores", log))),
            sorted(set(re.findall(r"\((C75\d\d)\)", log))),
        )
        if nvdisasm := NVDISASM[releases[-1]]:
            listing = subprocess.check_output([nvdisasm, "-c", cubin], text=True)
            if loop := main_loop(listing):
                code.loop, code.per_mflop = len(loop[0]), len(loop[0]) * 1e6 / loop[1]
                code.awaited_loads = count_awaited_loads(loop[0])
    return code
