"""The command line uses nothing of the project but tilec.h, and the library does not print."""

import re
import subprocess
import unittest

from harness import ROOT, TILEC, main

BUILD = TILEC.parents[1]


def symbols(selection, *paths):
    listing = subprocess.check_output(["nm", "-j", "-g", selection, *paths], text=True)
    return set(re.findall(r"^\w+$", listing, re.MULTILINE))


def archives(*folders):
    return [path for folder in folders for path in (BUILD / folder).rglob("libtilec_*.a")]


class Boundary(unittest.TestCase):
    def test_the_command_line_includes_only_the_header(self):
        included = set()
        for path in ROOT.glob("tools/cli/*.[ch]"):
            for name in re.findall(r'#include ["<](.*)[">]', path.read_text()):
                if (ROOT / name).exists() or (path.parent / name).exists():
                    included.add(name)
        outside = {name for name in included if not name.startswith("tools/cli/")}
        self.assertEqual(outside, {"tools/lib/tilec.h"})

    def test_the_command_line_needs_only_what_the_library_exports(self):
        main_object = next((BUILD / "tools/cli").rglob("main.c.o"))
        needed = symbols("--undefined-only", main_object, *archives("tools/cli"))
        below = archives("support", "isa", "ir", "frontend", "backends", "tools/lib", "tools/sim")
        taken = needed & symbols("--defined-only", *below)
        exported = symbols("--dynamic", BUILD / "lib/libtilec.so")
        self.assertIn("tilec_compile", taken)
        self.assertEqual(taken - exported, set())

    def test_the_library_neither_prints_nor_exits(self):
        needed = symbols("--undefined-only", *archives("tools/lib"))
        self.assertIn("arena_allocate", needed)
        forbidden = {"stdout", "stderr", "printf", "__printf_chk", "puts", "perror", "exit"}
        self.assertEqual(needed & forbidden, set())


main()
