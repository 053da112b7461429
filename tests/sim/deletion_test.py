"""Shows that the simulator can fail, and that the compiler emits no needless synchronisation:
deleting any one wait, fence, commit or barrier from a built-in kernel must be reported. So must
deleting a barrier that orders two accesses to a tensor.

usage: deletion_test.py [TARGET]
"""

import collections
import os
import re
import sys
import unittest
from pathlib import Path

from built_in import compile_plan, prepare
from cuda_client import Gpu, captured_stderr, status_of

import harness

SYNCHRONISATION = re.compile(
    r"(?:@!?%?\w+\s+)?(?<![\w.])((?:bar|barrier|fence|membar|mbarrier|wgmma\.(?:fence|commit|wait)"
    r"|cp\.async(?:\.bulk)?\.(?:commit|wait))[\w.:]*)[^;]*;"
)
# Problems that together reach all of a kernel's code, the cheapest first. The simulated GPU has
# two SMs, so that a persistent block takes several tiles.
MATRICES = [
    dict(M=8, N=8, K=456),
    dict(M=256, N=256, K=264),
    dict(M=520, N=264, K=72),
]
HEADS = [dict(B=1, H=1, G=1, S=8, L=392), dict(B=1, H=3, G=1, S=136, L=384)]
HEADS += [dict(B=1, H=1, G=1, S=256, L=392)]
HEADS += [dict(B=1, H=3, G=1, S=136, L=length) for length in (0, 8, 128, 264)]
PROBLEMS = {"matmul": MATRICES, "linear": MATRICES, "attention": HEADS}
TENSOR_KERNELS = Path(__file__).with_name("ordered_accesses.tile")
# What may go unreported: for an entry and an instruction, how many times.
EXCUSES = {
    # The masked loop runs once here, on PTX registers of its own, so a fence of the loop before
    # covers them. The manual demands one after each access, and a second trip would make some.
    ("sm_90a attention", "wgmma.fence.sync.aligned"): 2,
    ("sm_90a attention_any_result", "wgmma.fence.sync.aligned"): 1,
}


def without(ptx, found):
    """A wait in a loop is replaced by its success, so that the loop ends."""
    waited = re.search(r"_wait\S*\s+(%?\w+),", found[0])
    rest = f"mov.pred {waited[1]}, 1;" if waited else ""
    return ptx[: found.start()] + rest + ptx[found.end() :]


def single_entries(plan):
    """A plan for each entry, with only that entry's PTX and no comments."""
    head, *bodies = re.split(r"(?=\.visible \.entry )", re.sub(r"//.*", "", plan["ptx"]))
    kernel = {key: value for key, value in plan["kernels"][0].items() if key != "plans"}
    for entry in kernel["entries"]:
        body = next(body for body in bodies if f" {entry['name']}(" in body)
        yield entry["name"], plan | {"ptx": head + body, "kernels": [kernel | {"entries": [entry]}]}


def report_of(plan, problems):
    """The first hazard that some problem shows, or ""."""
    is_mapped = any(each["mapped"] for each in plan["kernels"][0]["entries"][0]["conditions"])
    for sizes in problems:
        if is_mapped and 0 in sizes.values():
            continue
        with Gpu(harness.SIMULATOR, plan["target"]) as gpu, captured_stderr() as captured:
            prepare(gpu, plan, sizes)()
            status = status_of(gpu.call, "cuCtxSynchronize")
        if status:
            return captured.text
    return ""


class DeletionTest(unittest.TestCase):
    def check_entry(self, entry, plan, problems, hazard="error"):
        ptx, unreported = plan["ptx"], collections.defaultdict(list)
        self.assertEqual(report_of(plan, problems), "")
        deletions = list(SYNCHRONISATION.finditer(ptx))
        self.assertTrue(deletions)
        for found in deletions:
            if hazard not in report_of(plan | {"ptx": without(ptx, found)}, problems):
                unreported[found[1]].append(ptx.count("\n", 0, found.start()) + 1)
        count = sum(map(len, unreported.values()))
        print(f"{entry}: {len(deletions) - count} of {len(deletions)} deletions reported")
        needless = {
            name: lines
            for name, lines in unreported.items()
            if len(lines) > EXCUSES.get((entry, name), 0)
        }
        self.assertFalse(needless, f"{entry} runs cleanly without each of these, by line")

    def test_built_ins(self):
        for kernel, problems in PROBLEMS.items():
            for target in TARGETS:
                for name, plan in single_entries(compile_plan(f"{kernel} --target {target}")):
                    with self.subTest(f"{target} {name}"):
                        self.check_entry(f"{target} {name}", plan, problems)

    def test_barriers_between_accesses_to_a_tensor(self):
        for kernel in re.findall(r"^kernel (\w+)", TENSOR_KERNELS.read_text(), re.MULTILINE):
            for target in TARGETS:
                words = f"{TENSOR_KERNELS} --kernel {kernel} --target {target}"
                for name, plan in single_entries(compile_plan(words)):
                    with self.subTest(f"{target} {name}"):
                        self.check_entry(
                            f"{target} {name}", plan, [dict(G=2)], "global-memory race"
                        )


if __name__ == "__main__":
    os.environ.update(TILEC_SIM_STRICT="1", TILEC_SIM_SMS="2")
    TARGETS = [sys.argv.pop()] if sys.argv[1:] else harness.BACK_ENDS
    harness.main()
