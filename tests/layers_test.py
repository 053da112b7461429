"""The folders read from the top down: no file includes or calls one in a folder above its own."""

import json
import re
import shlex
import subprocess
import unittest
from pathlib import Path

from harness import ROOT, TILEC, main

BUILD = TILEC.parents[1]

# From the top. Folders on one line may not use each other. A file belongs to the longest that fits.
LAYERS = """
    tools/cli
    tools/lib/report
    tools/lib/time
    tools/lib/verify
    tools/lib/run
    tools/lib/compile
    tools/lib/inspect
    tools/lib/call
    tools/lib
    backends frontend
    backends/plan
    backends/lower
    backends/select
    backends/layout
    backends/schedule
    backends/place
    backends/families
    backends/families/fma backends/families/mma backends/families/wmma backends/families/wgmma
    backends/llvm
    backends/common
    backends/host
    backends/host/launcher
    ir tools/sim
    isa/check
    isa/ptx
    isa/instructions
    isa/targets
    support
"""
DEPTHS = {
    folder: depth for depth, line in enumerate(LAYERS.splitlines()) for folder in line.split()
}


def folder_of(path):
    return max((folder for folder in DEPTHS if path.startswith(folder + "/")), key=len, default="")


def may_use(user, used):
    upper, lower = folder_of(user), folder_of(used)
    return upper == lower or DEPTHS[upper] < DEPTHS[lower]


def sources():
    tops = {folder.split("/")[0] for folder in DEPTHS}
    paths = (str(path.relative_to(ROOT)) for top in tops for path in ROOT.glob(f"{top}/**/*.[ch]"))
    return [path for path in paths if folder_of(path)]


def objects():
    """The object file of each source in the layers."""
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        source, words = Path(entry["file"]), shlex.split(entry["command"])
        if source.is_relative_to(ROOT) and folder_of(name := str(source.relative_to(ROOT))):
            yield name, Path(entry["directory"], words[words.index("-o") + 1])


def symbols(selection):
    """Each global symbol of that kind, with the source whose object file has it."""
    source_of = {str(path): source for source, path in objects() if path.exists()}
    command = ["nm", "--extern-only", "--portability", "--print-file-name", selection, *source_of]
    rows = re.findall(r"^(.*): (\S+) ", subprocess.check_output(command, text=True), re.MULTILINE)
    return [(name, source_of[path]) for path, name in rows]


class Layers(unittest.TestCase):
    maxDiff = None

    def test_includes_run_down(self):
        self.assertIn("backends/lower/passes.c", sources())
        upward = [
            f"{source} includes {header}"
            for source in sources()
            for header in re.findall(r'^#include "(.*/.*)"', (ROOT / source).read_text(), re.M)
            if not may_use(source, header)
        ]
        self.assertEqual(upward, [])

    def test_calls_run_down(self):
        homes = dict(symbols("--defined-only"))
        self.assertEqual(homes["all_passes"], "backends/lower/passes.c")
        upward = [
            f"{source} needs {name} of {homes[name]}"
            for name, source in symbols("--undefined-only")
            if name in homes and not may_use(source, homes[name])
        ]
        self.assertEqual(upward, [])

    def test_only_a_family_knows_which_family_it_is(self):
        names = re.compile(r"\bMATRIX_(FMA|WMMA|MMA|WGMMA)\b|\b(fma|wmma|mma|wgmma)_family\b")
        knowing = {folder_of(path) for path in sources() if names.search((ROOT / path).read_text())}
        self.assertIn("backends/families", knowing)
        outside = {folder for folder in knowing if not folder.startswith("backends/families")}
        self.assertLessEqual(outside, {"isa/instructions"})


main()
