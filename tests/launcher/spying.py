"""Stands between a generated launcher and the driver."""

import ctypes as c
import functools
import shutil
import tempfile
from pathlib import Path

from client import FOLDER, Launcher, build

FLEET = "matmul --target sm_61,sm_80,sm_90a"
Function = c.CFUNCTYPE(c.c_int, *[c.c_uint64] * 12)  # Every argument of the driver's is a word.


@functools.cache
def spied_on(words):
    return build(words, "-Ddlsym=spy_dlsym", Path(__file__).with_name("spy.c"))


class Spy(Launcher):
    """A fresh launcher that logs its calls. A change gets the real function and the arguments, and
    a change of None hides the function."""

    def __init__(self, device, words=FLEET, **changes):
        copy = Path(tempfile.mkdtemp(dir=FOLDER.name)) / "k.so"
        super().__init__(shutil.copy(spied_on(words), copy), "matmul")
        self.calls, self.functions, self.driver, self.changes = [], {}, device.library, changes
        self.finder = c.CFUNCTYPE(c.c_void_p, c.c_char_p)(self.find)
        c.c_void_p.in_dll(self.library, "spy_find").value = c.cast(self.finder, c.c_void_p).value

    def find(self, symbol):
        name = symbol.decode()
        real = c.cast(self.driver[name], Function)
        change = self.changes.get(name, lambda real, *arguments: real(*arguments))

        def logged(*arguments):
            self.calls.append((name, arguments))
            return change(real, *arguments)

        self.functions[name] = Function(logged)
        return change and c.cast(self.functions[name], c.c_void_p).value

    def arguments_of(self, name):
        return [arguments for called, arguments in self.calls if called == name]
