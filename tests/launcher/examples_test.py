"""The launcher of every example and built-in kernel, called through libffi on `verify`'s cases."""

import itertools
import os
import shlex
import unittest

from client import IS_REAL, build, run

from harness import BACK_ENDS, ROOT, TILEC, main

SOURCES = sorted(ROOT.glob("examples/**/*.tile")) + sorted(ROOT.glob("frontend/kernels/*.tile"))
DEVICE = "gpu" if IS_REAL else "sim"


class Examples(unittest.TestCase):
    def test_each(self):
        self.assertGreater(len(SOURCES), 12)
        for source, turn in zip(SOURCES, itertools.cycle(reversed(BACK_ENDS))):
            targets = ",".join(BACK_ENDS) if os.environ.get("TILEC_THOROUGH") else turn
            with self.subTest(source.name):
                # With several plans, the launcher would not take the one that a case is for.
                words = f"{shlex.quote(str(source))} --target {targets} --plans 1"
                library = build(f"{words} --no-fallback", "-std=c99", "-Wall", "-Wextra", "-Werror")
                program = TILEC.with_name("verify_launcher")
                log = run(program, library, *shlex.split(words), "--quick", "--device", DEVICE)
                self.assertRegex(log, r"\A((ok|skip) .*\n)+\Z")
                self.assertIn("ok ", log)


main()
