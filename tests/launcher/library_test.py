"""libtilec.so as a neighbour in a process."""

import ctypes as c
import ctypes.util
import locale
import os
import re
import subprocess
import unittest
import unittest.mock
from pathlib import Path

from client import run

from harness import ROOT, TILEC, FolderTest, main, tilec
from sim.surroundings import PYTHON

LIBRARY = TILEC.parents[1] / "lib/libtilec.so"
HEADER = ROOT / "tools/lib/tilec.h"
OTHER_LLVM = next(filter(None, (ctypes.util.find_library(f"LLVM-{n}") for n in (19, 22))), None)


def compile_text(text):
    library, program = c.CDLL(str(LIBRARY)), c.c_void_p()
    library.tilec_options_new.restype = c.c_void_p
    library.tilec_error.restype = library.tilec_module_ptx.restype = c.c_char_p
    options = c.c_void_p(library.tilec_options_new())
    library.tilec_options_set(options, b"target", b"sm_90a")
    library.tilec_compile(options, b"k", text.encode(), c.c_size_t(len(text)), c.byref(program))
    return (library.tilec_module_ptx(program, 0) or library.tilec_error()).decode()


class Neighbour(FolderTest):
    def test_it_exports_its_header_and_nothing_else(self):
        declared = re.findall(r"(?<!typedef void )\b(tilec_\w+)\(", HEADER.read_text())
        exported = re.findall(r"\S+$", run("nm", "-D", "--defined-only", LIBRARY), re.MULTILINE)
        self.assertEqual(sorted(exported), sorted(declared))

    def test_it_finds_the_simulator_after_a_change_of_folder(self):
        script = (
            "import ctypes as c, os; tilec = c.CDLL('./libtilec.so'); os.chdir('/')\n"
            "tilec.tilec_options_new.restype = c.c_void_p\n"
            "options = c.c_void_p(tilec.tilec_options_new())\n"
            "tilec.tilec_options_set(options, b'target', b'sm_80')\n"
            "print(tilec.tilec_simulator_environment(options, c.byref(c.c_void_p())))"
        )
        Path("libtilec.so").symlink_to(LIBRARY)
        self.assertEqual(run(*PYTHON, "-c", script), "0\n")

    def test_in_a_program_that_writes_decimal_commas(self):
        Path("map").write_text("CHARMAP\n<U0000>..<U007F> \\x00\nEND CHARMAP\n")
        numbers = 'decimal_point ","\nthousands_sep ""\ngrouping -1'
        Path("rules").write_text(f"LC_NUMERIC\n{numbers}\nEND LC_NUMERIC\n")
        subprocess.run("localedef -c -f ./map -i ./rules ./comma".split(), capture_output=True)
        self.addCleanup(locale.setlocale, locale.LC_NUMERIC, "C")
        with unittest.mock.patch.dict(os.environ, LOCPATH=os.getcwd()):
            locale.setlocale(locale.LC_NUMERIC, "comma")
        self.assertEqual(locale.localeconv()["decimal_point"], ",")
        text = "kernel k<C = 0.5>(out y: f32[N]) grid (i < N) { y[i] = C }"
        self.assertEqual(compile_text(text), tilec("compile - --target sm_90a", input=text).stdout)

    @unittest.skipUnless(OTHER_LLVM, "there is no shared LLVM")
    def test_beside_another_llvm(self):
        llvm = c.CDLL(OTHER_LLVM, os.RTLD_GLOBAL)
        llvm.LLVMInitializeNVPTXTargetInfo()
        text = (ROOT / "frontend/kernels/matmul.tile").read_text()
        self.assertEqual(compile_text(text), tilec("compile matmul --target sm_90a").stdout)
        llvm.LLVMModuleCreateWithName.restype = c.c_void_p
        llvm.LLVMPrintModuleToString.restype = c.c_char_p
        module = c.c_void_p(llvm.LLVMModuleCreateWithName(b"theirs"))
        self.assertIn(b"theirs", llvm.LLVMPrintModuleToString(module))


main()
