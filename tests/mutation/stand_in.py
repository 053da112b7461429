"""Runs `tilec verify` on other code than it compiled, to see whether it notices.

    wrong = tilec("compile k.tile --target sm_80 -D WRONG=true").stdout
    done = verify_with(wrong, "k.tile --target sm_80")

tilec looks for the simulator beside itself, so a copy of it is put beside a stand-in. `verify` then
takes the same cases as it does for a user, which it would not with `--device gpu`.
"""

import functools
import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness import SIMULATOR, TILEC

FOLDER = tempfile.TemporaryDirectory()


def link(*words):
    subprocess.run(["cc", "-shared", "-fPIC", *words], check=True)


@functools.cache
def beside_stand_in(program):
    """The path of a copy of `program` whose simulator is the stand-in."""
    prefix = Path(tempfile.mkdtemp(dir=FOLDER.name))
    (prefix / "bin").mkdir()
    (prefix / "lib/tilec").mkdir(parents=True)
    # The stand-in asks for the simulator by its path, which the linker takes from the name of an
    # empty library.
    alias = prefix / "alias.so"
    link("-xc", os.devnull, "-Xlinker", f"-soname={SIMULATOR.resolve()}", "-o", alias)
    source, driver = Path(__file__).with_suffix(".c"), prefix / "lib/tilec/libsimulator.so"
    flags = ["-D_GNU_SOURCE", "-Wl,--no-as-needed"]
    link(*flags, source, alias, "-ldl", "-o", driver)
    return shutil.copy(program, prefix / "bin")


def verify_with(ptx, words, environment=None, program=TILEC):
    """The finished process of `tilec verify WORDS`, with `ptx` loaded in place of its own module.

    The words name one target. The PTX must have the entries that they compile to, with the same
    parameters and threads, and fit in the same shared memory.
    """
    with tempfile.NamedTemporaryFile("w", suffix=".ptx") as file:
        file.write(ptx)
        file.flush()
        return subprocess.run(
            [beside_stand_in(program), "verify", "--plans=1", *shlex.split(words)],
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
            env=os.environ | {"TILEC_STAND_IN_PTX": file.name} | (environment or {}),
        )
