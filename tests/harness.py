"""What the Python tests share. CTest names the program under test in $TILEC."""

import hashlib
import importlib.util
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TILEC = Path(os.environ.get("TILEC", ROOT / "build/bin/tilec"))
SIMULATOR = TILEC.parents[1] / "lib/tilec/libcuda.so.1"
BACK_ENDS = ["sm_61", "sm_80", "sm_90a"]
SKIPPED = 77
EFFORT = "" if os.environ.get("TILEC_THOROUGH") else "--quick"
NO_PTXAS = "no ptxas 12.9: tools/test installs one, or TILEC_PTXAS names one"
UNREACHED = re.compile(
    r":(?P<place>\d+:\d+): warning: .* never .*?"
    r"(?P<given> with the given .*)?, so it is not verified"
)

# Under the sanitizers, CTest preloads their runtime into Python alone. In the programs that it
# starts, leaks count, and a report must not pass for a diagnostic's status of 1.
os.environ.pop("LD_PRELOAD", None)
os.environ.update(ASAN_OPTIONS="exitcode=99", UBSAN_OPTIONS="exitcode=99")

# Whatever a test compiles has its IR verified after every pass.
os.environ["TILEC_VERIFY_PASSES"] = "1"


def find_tool(name, home):
    if f"TILEC_{name.upper()}" in os.environ:
        return os.environ[f"TILEC_{name.upper()}"]
    package = importlib.util.find_spec("nvidia")
    folders = package.submodule_search_locations if package else []
    paths = (path for folder in folders for path in Path(folder).glob(f"{home}/bin/{name}"))
    return next(map(str, paths), None)


PTXAS = find_tool("ptxas", "cuda_nvcc")
NVDISASM = find_tool("nvdisasm", "cu13")


def with_one_plan(words):
    """Each plan takes its time to compile and to verify, so a test that is about them names
    `--plans`, and the others get one."""
    compiles = len(words) > 1 and words[0] in ("compile", "run", "verify", "bench", "compare")
    if not compiles or any(word.startswith("--plans") for word in words):
        return words
    return [words[0], "--plans=1", *words[1:]]


def tilec(words, status=0, environment=None, adds_one_plan=True, **options):
    """Runs tilec on a command line, and fails unless it ends with `status`; None is 0 or 1."""
    arguments = shlex.split(words)
    done = subprocess.run(
        [TILEC, *(with_one_plan(arguments) if adds_one_plan else arguments)],
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
        env=os.environ | (environment or {}),
        **options,
    )
    if done.returncode not in ((0, 1) if status is None else (status,)):
        raise AssertionError(
            f"tilec {words}: status {done.returncode}, not {status}\n{done.stdout}{done.stderr}"
        )
    return done


def verify(words, unreached=()):
    """Runs `tilec verify`, which must check something. It may warn only of code that the sizes or
    scalars in `words` keep from running, or that never runs at one of the `unreached` LINE:COLUMN.
    """
    done = tilec(f"verify {words} {EFFORT}", environment={"TILEC_SIM_STRICT": "1"})
    for line in re.findall(r"^\S.*warning.*", done.stderr, re.MULTILINE):
        gap = UNREACHED.search(line)
        if not gap or not (gap["given"] or gap["place"] in unreached):
            raise AssertionError(f"tilec verify {words}:\n{done.stdout}{done.stderr}")
    if not re.search(r"^ok .* (exact|error)\b", done.stdout, re.MULTILINE):
        raise AssertionError(f"tilec verify {words} compared nothing:\n{done.stdout}{done.stderr}")
    return done.stdout


def assemble(ptx, target):
    """ptxas's verbose report. It tells of a serialised wgmma only in a note, numbered C75xx.
    The builds of one checkout mostly emit the same text, so they share the reports of successes."""
    key = f"{PTXAS} {os.stat(shutil.which(PTXAS)).st_mtime} {target} {ptx}"
    kept = ROOT / "build/assembled" / hashlib.sha256(key.encode()).hexdigest()
    if kept.exists():
        return kept.read_text()
    with tempfile.NamedTemporaryFile("w", suffix=".ptx") as file:
        file.write(ptx)
        file.flush()
        command = [PTXAS, "-v", f"-arch={target}", file.name, "-o", os.devnull]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    report = done.stdout + done.stderr
    if done.returncode or "(C75" in report:
        raise AssertionError(f"ptxas for {target}:\n{report}")
    kept.parent.mkdir(parents=True, exist_ok=True)
    draft = kept.with_suffix(f".{os.getpid()}.{threading.get_ident()}")
    draft.write_text(report)
    draft.replace(kept)
    return report


class FolderTest(unittest.TestCase):
    """Each test runs in an empty folder."""

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(folder.name)

    def assertRefused(self, words, status, message, **options):
        done = tilec(words, status, **options)
        self.assertIn(message, done.stderr)
        self.assertEqual(done.stdout, "")


def main():
    """Runs the tests of the main module, and tells CTest if any was skipped."""
    result = unittest.main(exit=False, verbosity=2).result
    sys.exit(1 if not result.wasSuccessful() else SKIPPED if result.skipped else 0)
