"""The built-in kernels: against NumPy in f64, under ptxas, and with overrides."""

import json
import math
import re
import subprocess
import unittest

import numpy as np

from harness import (
    BACK_ENDS,
    EFFORT,
    NO_PTXAS,
    PTXAS,
    ROOT,
    FolderTest,
    assemble,
    main,
    tilec,
    verify,
)

BUILT_INS = ["matmul", "linear", "attention", "attention_backward"]


class NumPyTest(FolderTest):
    def inputs(self, **shapes):
        """Saves a random f16 array for each name, and returns them as f64."""
        random = np.random.default_rng(1)
        arrays = [random.standard_normal(shape).astype(np.float16) for shape in shapes.values()]
        for name, array in zip(shapes, arrays, strict=True):
            np.save(name, array)
        self.files = " ".join(f"{name}={name}.npy" for name in shapes)
        return [array.astype(np.float64) for array in arrays]

    def check(self, words, output, wanted, tolerance):
        for target in BACK_ENDS:
            with self.subTest(words, target=target, shape=wanted.shape):
                np.save("result", np.full(wanted.shape, np.nan))
                done = tilec(f"run {words} --target {target} {self.files} {output}=result.npy")
                got = np.load("result.npy")
                self.assertEqual((done.stderr, got.shape, got.dtype), ("", wanted.shape, "f2"))
                self.assertLessEqual(
                    np.linalg.norm(got - wanted), tolerance * np.linalg.norm(wanted)
                )


class Matmul(NumPyTest):
    def test_against_numpy(self):
        for m, n, k in [(136, 264, 200), (3, 5, 7), (1, 1, 1), (0, 8, 8), (8, 0, 8), (8, 8, 0)]:
            a, b = self.inputs(a=(m, k), b=(k, n))
            self.check("matmul", "c", a @ b, 1e-3)


class Linear(NumPyTest):
    def test_each_activation(self):
        x, w, bias = self.inputs(x=(50, 24), w=(72, 24), bias=72)
        y = x @ w.T + bias
        gelu = y * (1 + np.vectorize(math.erf)(y / math.sqrt(2))) / 2
        for activation, wanted in enumerate([y, np.maximum(y, 0), gelu, y / (1 + np.exp(-y))]):
            self.check(f"linear -D ACT={activation}", "y", wanted, 1e-3)

    def test_odd_and_empty_shapes(self):
        for m, n, k in [(3, 5, 7), (4, 8, 0)]:
            x, w, bias = self.inputs(x=(m, k), w=(n, k), bias=n)
            self.check("linear", "y", x @ w.T + bias, 1e-3)


class Attention(NumPyTest):
    def attend(self, batch, heads, groups, queries, keys, size, causal):
        shared = (batch, groups, keys, size)
        q, k, v = self.inputs(q=(batch, heads, queries, size), k=shared, v=shared)
        k, v = (np.repeat(x, heads // groups, axis=1) for x in (k, v))
        shares = np.exp(q @ k.swapaxes(2, 3) / math.sqrt(size))
        if causal:
            shares *= np.tri(queries, keys, keys - queries)
        totals = shares.sum(3, keepdims=True)
        words = f"attention -D D={size} -D CAUSAL={str(causal).lower()} scale={size**-0.5}"
        self.check(words, "o", shares @ v / np.where(totals > 0, totals, 1), 3e-3)

    def test_plain(self):
        self.attend(1, 1, 1, 70, 300, 128, causal=False)

    def test_causal(self):
        self.attend(1, 1, 1, 150, 200, 128, causal=True)

    def test_grouped_heads_and_rows_that_see_no_key(self):
        self.attend(2, 4, 2, 40, 25, 64, causal=True)

    def test_odd_and_empty_shapes(self):
        self.attend(1, 1, 1, 3, 5, 7, causal=False)
        self.attend(1, 1, 1, 3, 0, 64, causal=False)


class Backward(NumPyTest):
    def differentiate(self, batch, heads, groups, queries, keys, size, causal):
        own, shared = (batch, heads, queries, size), (batch, groups, keys, size)
        q, k, v, dout = self.inputs(q=own, k=shared, v=shared, dout=own)
        k, v = (np.repeat(x, heads // groups, axis=1) for x in (k, v))
        shares = np.exp(q @ k.swapaxes(2, 3) / math.sqrt(size))
        if causal:
            shares *= np.tri(queries, keys, keys - queries)
        totals = shares.sum(3, keepdims=True)
        p, dp = shares / np.where(totals > 0, totals, 1), dout @ v.swapaxes(2, 3)
        ds = p * (dp - (p * dp).sum(3, keepdims=True)) / math.sqrt(size)
        with np.errstate(divide="ignore"):  # A row that sees no key has -inf.
            np.save("lse", np.log(totals[..., 0]))
        np.save("delta", (p @ v * dout).sum(3))
        by_group = (batch, groups, heads // groups, keys, size)
        wanted = {
            "dq": ds @ k,
            "dk": (ds.swapaxes(2, 3) @ q).reshape(by_group).sum(2),
            "dv": (p.swapaxes(2, 3) @ dout).reshape(by_group).sum(2),
        }
        words = f"attention_backward -D D={size} -D CAUSAL={str(causal).lower()} scale={size**-0.5}"
        files = " ".join(f"{name}={name}.npy" for name in ["lse", "delta", *wanted])
        for target in BACK_ENDS:
            for name, array in wanted.items():
                np.save(name, np.full(array.shape, 0.0 if name == "dq" else np.nan))
            self.assertEqual(
                tilec(f"run {words} --target {target} {self.files} {files}").stderr, ""
            )
            for name, array in wanted.items():
                with self.subTest(name, target=target):
                    error = np.linalg.norm(np.load(f"{name}.npy") - array)
                    self.assertLessEqual(error, 3e-3 * np.linalg.norm(array))

    def test_plain(self):
        self.differentiate(1, 1, 1, 140, 150, 128, causal=False)

    def test_causal_with_grouped_heads_and_rows_that_see_no_key(self):
        self.differentiate(2, 4, 2, 170, 140, 64, causal=True)

    def test_causal_with_more_keys_than_queries_and_odd_shapes(self):
        self.differentiate(1, 2, 1, 3, 5, 7, causal=True)


class Shapes(FolderTest):
    """Ragged, smaller than a tile and empty, through every entry."""

    def test_matmul(self):
        verify(f"matmul --target {','.join(BACK_ENDS)}")

    def test_linear(self):
        verify(f"linear --target {','.join(BACK_ENDS)} -D T=bf16 -D ACT=1")

    def test_attention(self):
        verify(f"attention --target {','.join(BACK_ENDS)} -D CAUSAL=true")


@unittest.skipUnless(PTXAS, NO_PTXAS)
class Spills(FolderTest):
    def assert_no_spills(self, words, target):
        with self.subTest(words, target=target):
            report = assemble(tilec(f"compile {words} --target {target}").stdout, target)
            self.assertEqual(set(re.findall(r"(\d+) bytes spill", report)), {"0"}, report)

    def test_nothing_spills_from_maxwell_to_hopper(self):
        known = subprocess.check_output([PTXAS, "--help"], text=True)
        names = [row["name"] for row in json.loads(tilec("targets --format json").stdout)]
        targets = [name for name in names[: names.index("sm_90a") + 1] if f"'{name}'" in known]
        self.assertIn("sm_50", targets)
        if EFFORT:  # The thorough run takes them all.
            targets = [*BACK_ENDS, "sm_75", "sm_86"]
        runs = [(source, target) for source in BUILT_INS for target in targets]
        for source in ("attention", "attention_backward"):
            runs += [(f"{source} -D CAUSAL=true", target) for target in BACK_ENDS]
        for source, target in runs:
            self.assert_no_spills(source, target)

    def test_a_residual_is_added_without_spills(self):
        for target in ("sm_80", "sm_90a"):
            source = f"{ROOT}/tests/files/kernels/residual.tile"
            self.assert_no_spills(f"{source} --assume-aligned", target)

    def test_addresses_are_not_kept_through_a_loop_that_has_no_room_for_them(self):
        ragged = f"{ROOT}/tools/bench/user_kernels/ragged.tile -D BM=128 -D BN=256 -D BK=64"
        one_stage = "attention_backward -D BM=128 -D BN=64 --stages 1"
        for words in (ragged, one_stage):
            self.assert_no_spills(f"{words} --warps 8 --assume-aligned", "sm_80")

    def test_ptxas_leaves_registers_for_the_blocks_that_were_planned(self):
        words = f"{ROOT}/tools/bench/user_kernels/fp8_block.tile -D BM=16 --warps 8 --stages 2"
        ptx = tilec(f"compile {words} --target sm_80 --assume-aligned").stdout
        self.assertIn(".minnctapersm 2", ptx)
        report = assemble(ptx, "sm_80")
        self.assertLessEqual(int(re.findall(r"Used (\d+) registers", report)[-1]), 128)
        self.assertIn(" 0 bytes spill stores", report)


class Assembly(FolderTest):
    def test_the_same_bytes_twice(self):
        for source in BUILT_INS:
            words = f"compile {source} --target {','.join(BACK_ENDS)} --emit json"
            self.assertEqual(tilec(words).stdout, tilec(words).stdout)

    def test_each_back_end_takes_its_fast_path(self):
        wanted = {
            "sm_61": ["fma.rn.f32", "ld.global.nc.v4"],
            "sm_80": ["mma.sync.aligned.m16n8k16", "ldmatrix", "cp.async"],
            "sm_90a": ["wgmma.mma_async", "cp.async.bulk.tensor", "mbarrier", "setmaxnreg"],
        }
        for source in BUILT_INS:
            for target, instructions in wanted.items():
                ptx = tilec(f"compile {source} --target {target} --assume-aligned").stdout
                self.assertEqual([x for x in instructions if x not in ptx], [], (source, target))


class Overrides(FolderTest):
    def test_impossible_ones_are_refused_with_a_way_out(self):
        for flags, pattern in [
            ("--target sm_80 --mma wgmma", "wgmma.*sm_90a"),
            ("--target sm_90 --mma wgmma", "wgmma.*sm_90a"),
            ("--target sm_61 --mma mma", "mma.*sm_(70|75|80)"),
            ("--target sm_61 --copy async", "sm_80"),
            ("--target sm_80 --copy tma", "sm_90"),
            ("--target sm_80 --cluster 2", "cluster"),
            ("--target sm_80 --warps 64", "warps"),
            ("--target sm_90a --ptx-version 7.0", r"8\.0"),
            ("--target sm_86 -D BM=128 -D BN=256 -D BK=64 --stages 4", "shared memory"),
        ]:
            with self.subTest(flags):
                self.assertRegex(tilec(f"compile matmul {flags}", 1).stderr, f"error: .*{pattern}")

    def test_possible_ones_are_obeyed(self):
        small = "-D BM=64 -D BN=64 -D BK=32"
        for flags, present, absent in [
            ("--target sm_90a --mma fma", "fma.rn.f32", "mma.sync"),
            ("--target sm_90a --mma mma", "mma.sync", "wgmma.mma_async"),
            ("--target sm_90a --copy async", "cp.async.c", "cp.async.bulk"),
            ("--target sm_80 --copy sync", "ldmatrix", "cp.async.c"),
            ("--target sm_80 --warps 2 --stages 5", "ntid 64", "ntid 128"),
            ("--target sm_80 --ptx-version 8.0", ".version 8.0", ".version 7"),
        ]:
            with self.subTest(flags):
                ptx = tilec(f"compile matmul {small} {flags}").stdout
                self.assertTrue(present in ptx and absent not in ptx)
                verify(f"matmul {small} {flags} M=70 N=72 K=200")

    def test_plain_sm_90_says_that_it_has_no_wgmma(self):
        self.assertRegex(tilec("compile matmul --target sm_90").stderr, "note: .*sm_90a")


if __name__ == "__main__":
    main()
