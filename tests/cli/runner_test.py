"""The runners of the file tests fail on each kind of expectation that is not met."""

import subprocess
import sys
from pathlib import Path

from harness import ROOT, FolderTest, main

GOOD = "kernel k(out y: f32[N]) grid (i < N) { y[i] = 1.0 }"
BAD = "kernel k(out y: f32[N]) grid (i < N) { y[i] = nothing }"


class Runner(FolderTest):
    def assertFails(self, runner, file, message):
        command = [sys.executable, ROOT / "tests/files" / runner, file]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, 1)
        self.assertIn(message, done.stderr)

    def test_unmet_expectations(self):
        for text, message in [
            (f"{GOOD} # error: anything", "status 0, not 1"),
            (f"{BAD} # error: another message", "no error"),
            (f"{BAD} # error 1:1: nothing", "no error 1:1"),
            (BAD, "status 1, not 0"),
            (f"{GOOD} # ptx sm_61: wgmma", "not met"),
            (f"{GOOD} # no-ptx sm_61: st.global", "not met"),
            (f"{GOOD} # explain sm_61: no such remark", "not met"),
            (f"{GOOD} # ptx: st.global", "names no target"),
            (f"{GOOD} # flags: -D X=1", "-D X"),
            (f"{GOOD} # verify: -D X=1", "-D X"),
        ]:
            with self.subTest(text):
                Path("k.tile").write_text(text)
                self.assertFails("check_file.py", "k.tile", message)

    def test_unmet_expectations_of_a_pass(self):
        after = "# after grid: --target sm_80"
        for lines, message in [
            ([after, "# has: store", "# has: block_index"], "not met: # has: block_index"),
            ([after, "# has: store", "# lacks: block_index"], "not met: # lacks: block_index"),
            ([after, "# has: store"], "already holds after"),
            (["# unchanged by grid: --target sm_80"], "the pass changed this"),
            ([], "it has no group"),
        ]:
            with self.subTest(lines):
                Path("grid.tile").write_text("\n".join([GOOD, *lines]))
                self.assertFails("check_passes.py", "grid.tile", message)


if __name__ == "__main__":
    main()
