"""ptxas 12.9 must not give the registers of a loop's unchanging left factor to another product.

The PTX is right either way, so the simulator cannot see this fault. The machine code shows it.
"""

import re
import subprocess
import unittest
from pathlib import Path

from harness import NO_PTXAS, NVDISASM, PTXAS, FolderTest, main, tilec, verify

SOURCE = """
kernel chain<FORM = 0>(a: f16[M, 32], b: f16[L, 32], c: f16[L, 32], out y: f32[M, 32])
grid (i < cdiv(M, 64)) {
  let q = a[i*64 +: 64, 0 +: 32] * 3
  var sum = zeros(f32[64, 32])
  var carried = q
  for k in 0 .. cdiv(L, 32) {
    let mixed = concat(q[0 +: 64, 0 +: 16], f16(sum[0 +: 64, 0 +: 16]), 1)
    let left = where(FORM == 0, q, where(FORM == 1, mixed, carried))
    carried = mixed
    let s = dot(left, transpose(b[k*32 +: 32, 0 +: 32]))
    sum = dot(f16(s), c[k*32 +: 32, 0 +: 32], sum)
  }
  y[i*64 +: 64, 0 +: 32] = sum
}
"""
FLAGS = "--target sm_90a --warps 4"
LEFT_FACTOR = re.compile(r"GMMA\S* R\d+, R(\d+),")


def loop_of_products(ptx):
    """The machine instructions of the shortest loop that holds a product."""
    Path("chain.ptx").write_text(ptx)
    subprocess.run([PTXAS, "-arch=sm_90a", "chain.ptx", "-o", "chain.cubin"], check=True)
    listing = subprocess.check_output([NVDISASM, "-c", "chain.cubin"], text=True)
    loops = re.findall(r"(?=(\.L_\w+):(.*?)BRA `\(\1\))", listing, re.DOTALL)
    bodies = [body for _, body in loops if "GMMA" in body]
    return min(bodies, key=len).splitlines()


def lost_registers(loop):
    """Of left factors: those that the loop writes, but only after the product has read them."""
    lost = []
    for place, instruction in enumerate(loop):
        if factor := LEFT_FACTOR.search(instruction):
            write = re.compile(rf"\*/\s+[A-Z]\S* R{factor[1]},")
            writes = [other for other, text in enumerate(loop) if write.search(text)]
            if writes and writes[0] > place:
                lost.append(factor[1])
    return lost


class LostFactor(FolderTest):
    def compile(self, flags):
        Path("chain.tile").write_text(SOURCE)
        return tilec(f"compile chain.tile {FLAGS} --assume-aligned {flags}").stdout

    @unittest.skipUnless(PTXAS and NVDISASM, NO_PTXAS)
    def test_the_factor_is_made_anew_in_each_iteration(self):
        for form in range(3):
            with self.subTest(form=form):
                loop = loop_of_products(self.compile(f"-D FORM={form} --without overlap"))
                self.assertEqual(len(LEFT_FACTOR.findall("\n".join(loop))), 4)
                self.assertEqual(lost_registers(loop), [])

    @unittest.skipUnless(PTXAS and NVDISASM, NO_PTXAS)
    def test_ptxas_loses_it_after_plain_moves(self):
        if "release 12.9," not in subprocess.check_output([PTXAS, "--version"], text=True):
            self.skipTest(NO_PTXAS)
        ptx = self.compile("--without overlap")
        copies = "|".join(re.findall(r"mov\.b32 left\d+, (%r\d+);", ptx))
        plain, count = re.subn(rf"or\.b32\s+({copies}), (%r\d+), %r\d+;", r"mov.b32 \1, \2;", ptx)
        self.assertEqual(count, 8)
        self.assertNotEqual(lost_registers(loop_of_products(plain)), [])

    def test_the_copies_change_no_result(self):
        Path("chain.tile").write_text(SOURCE)
        verify(f"chain.tile {FLAGS} --without overlap")

    def test_no_copies_where_products_run_together_or_the_factor_changes(self):
        names = ("attention", "attention_backward")
        built_in = [tilec(f"compile {name} --target sm_90a").stdout for name in names]
        for module in [self.compile(""), *built_in]:
            ptx = module.split(".visible .entry")[1]  # Each entry numbers its registers anew.
            copies = "|".join(re.findall(r"mov\.b32 left\d+, (%r\d+);", ptx))
            self.assertTrue(copies)
            self.assertNotRegex(ptx, rf"or\.b32\s+({copies}),")


main()
