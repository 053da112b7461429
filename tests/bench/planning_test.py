"""planning.py: what it remembers, and what it lets pass."""

import json
import unittest
from pathlib import Path

import scripts

# isort: split
from harness import NO_PTXAS, PTXAS, TILEC, FolderTest, main
from planning import Result

NAME = "merge 16k"


def planning(**options):
    words = ["--tilec", TILEC, "--match", f"^{NAME}", "--keep", "kept.json"]
    return scripts.run("planning.py", *words, environment=[f"TILEC_PTXAS={PTXAS}"], **options)


class Verdict(unittest.TestCase):
    def test_a_slow_plan_or_a_spill_fails(self):
        self.assertTrue(Result(1.09, 0, 1, "").passes)
        self.assertFalse(Result(1.11, 0, 1, "").passes)
        self.assertFalse(Result(1, 4, 1, "").passes)


@unittest.skipUnless(PTXAS, NO_PTXAS)
class Keeping(FolderTest):
    def test_kept_flags_take_the_place_of_tuning(self):
        kept = Path("kept.json")
        self.assertIn("1 of 1 are within 10%", planning())
        self.assertEqual(list(json.loads(kept.read_text())), [f"{NAME}, sm_90a"])
        kept.write_text(json.dumps({f"{NAME}, sm_90a": "--warps 32"}))
        self.assertRegex(planning(), r"-\d+% +--warps 32")


if __name__ == "__main__":
    main()
