"""Checks that the examples and built-in kernels compute what they say, against NumPy in float64.
`tilec verify` shows only that a device agrees with the evaluator, which reads the same source.
"""

import subprocess
import tempfile
import unittest
from pathlib import Path

import gguf
import numpy as np
from ml_dtypes import bfloat16, float4_e2m1fn

from harness import ROOT, TILEC, main, tilec

EXAMPLES = ROOT / "examples"
random = np.random.default_rng(1)


def halves(*shape):
    return random.standard_normal(shape).astype(np.float16).astype(np.float64)


def integers(*values):
    return np.array(values, np.int32)


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


class Examples(unittest.TestCase):
    def check(self, example, inputs, expected, *flags):
        with tempfile.TemporaryDirectory() as folder:
            paths = {name: Path(folder, f"{name}.npy") for name in inputs | expected}
            for name, array in inputs.items():
                np.save(paths[name], array)
            source = EXAMPLES / f"{example}.tile"
            command = [TILEC, "run", source if source.exists() else example, *flags]
            bindings = [f"{name}={path}" for name, path in paths.items()]
            subprocess.run([*command, "--device", "ref", *bindings], check=True)
            for name, wanted in expected.items():
                got = np.load(paths[name])
                self.assertEqual(got.shape, wanted.shape)
                self.assertLess(np.linalg.norm(got - wanted), 1e-3 * np.linalg.norm(wanted), name)

    def test_axpy(self):
        x, y = halves(1500), halves(1500)
        self.check("axpy", {"x": x, "y": y}, {"y": 3 * x + y}, "a=3")

    def test_transpose(self):
        x = halves(70, 131)
        self.check("transpose", {"x": x}, {"y": x.T})

    def test_softmax(self):
        x = halves(7, 600)
        self.check("softmax", {"x": x}, {"y": softmax(x)})

    def test_norm(self):
        x, weight, bias = halves(7, 768), halves(768), halves(768)
        inputs = {"x": x, "weight": weight}
        for rows in (x, (x + 300).astype(np.float16).astype(float)):
            centred = rows - rows.mean(1, keepdims=True)
            y = centred / np.sqrt(rows.var(1, keepdims=True) + 1e-5) * weight + bias
            self.check(
                "norm", inputs | {"x": rows, "bias": bias}, {"y": y}, "--kernel", "layernorm"
            )
        y = x / np.sqrt((x * x).mean(1, keepdims=True) + 1e-6) * weight
        self.check("norm", inputs, {"y": y}, "--kernel", "rmsnorm")

    def test_swiglu(self):
        x, gate, up = halves(33, 70), halves(45, 70), halves(45, 70)
        y = x @ gate.T / (1 + np.exp(-x @ gate.T)) * (x @ up.T)
        self.check("swiglu", {"x": x, "gate": gate, "up": up}, {"y": y})

    def test_grouped_matmul(self):
        x, weights, expert = halves(3, 20, 70), halves(4, 70, 45), integers(2, 0, 2)
        inputs = {"x": x, "weights": weights, "expert": expert}
        self.check("grouped_matmul", inputs, {"y": x @ weights[expert]})

    def test_block_sparse_matmul(self):
        blocks, b = halves(3, 32, 32), halves(96, 45)
        c = [blocks[0] @ b[:32] + blocks[1] @ b[64:], np.zeros((32, 45)), blocks[2] @ b[32:64]]
        indices = {"starts": integers(0, 2, 2, 3), "columns": integers(0, 2, 1)}
        inputs = {"blocks": blocks, "b": b} | indices
        self.check("block_sparse_matmul", inputs, {"c": np.array(c)}, "-D", "R=3")

    def test_split_k(self):
        a, b, c = halves(20, 700), halves(700, 30), halves(20, 30)
        self.check("split_k_matmul", {"a": a, "b": b, "c": c}, {"c": c + a @ b})

    def test_min_plus(self):
        a, b = random.integers(0, 99, (70, 9)), random.integers(0, 99, (9, 33))
        self.check("min_plus", {"a": a, "b": b}, {"c": (a[:, :, None] + b).min(1)})

    def test_matmul_in_each_type(self):
        ranges = {"tf32": (-999, 999), "f64": (-(2**20), 2**20), "e4m3": (-15, 16), "e5m2": (-7, 8)}
        for name, (low, high) in (ranges | {"i4": (-8, 8), "u4": (0, 16), "b1": (0, 2)}).items():
            a, b = random.integers(low, high, (5, 37)), random.integers(low, high, (37, 11))
            with self.subTest(name):
                self.check("matmul", {"a": a, "b": b}, {"c": a @ b}, "-D", f"T={name}")

    def compress(self, dense):
        """The values and indices, or the complaint."""
        with tempfile.TemporaryDirectory() as folder:
            paths = {name: Path(folder, f"{name}.npy") for name in ("dense", "values", "indices")}
            np.save(paths["dense"], dense)
            command = [TILEC, "compress", *(f"{name}={path}" for name, path in paths.items())]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            self.assertEqual(done.returncode, 0 if paths["values"].exists() else 1)
            return done.stderr or {name: np.load(paths[name]) for name in ("values", "indices")}

    def test_compress(self):
        row = np.array([[1, 2, 0, 0, 0, 0, 3, 4, 0, 0, 0, 5, 0, 0, 0, 0, 0, 6]], np.float16)
        parts = self.compress(row)
        self.assertEqual(parts["values"].dtype, np.float16)
        self.assertEqual(parts["values"].tolist(), [[1, 2, 3, 4, 0, 5, 0, 0, 0, 6]])
        self.assertEqual(parts["indices"].tolist(), [[0x4CE4, 0x4444]])
        crowded = np.zeros((2, 3, 8))
        crowded[1, 2, 5:] = 1
        self.assertIn("[1, 2, 4:8] has more than two values", self.compress(crowded))

    def test_sparse_matmul(self):
        ranks = random.random((20, 19, 4)).argsort(2).reshape(20, 76)[:, :75]
        a, b = halves(20, 75) * (ranks < 2), halves(75, 30)
        self.check("sparse_matmul", self.compress(a) | {"b": b}, {"c": a @ b})

    def test_decode(self):
        q, k, v = halves(3, 6, 128), halves(5, 64, 2, 128), halves(5, 64, 2, 128)
        pages, lengths = np.array([[4, 0, 2], [1, 3, 3], [3, 3, 3]]), integers(150, 7, 0)
        k[1, 7:] = v[1, 7:] = np.nan
        o = np.zeros_like(q)
        for b, h in np.ndindex(2, 6):
            keys, values = (x[pages[b], :, h // 3].reshape(-1, 128)[: lengths[b]] for x in (k, v))
            o[b, h] = softmax(keys @ q[b, h] / 8) @ values
        inputs = {"q": q, "k": k, "v": v, "pages": pages, "lengths": lengths}
        self.check("decode", inputs, {"o": o}, "scale=0.125")

    def test_decoding_in_parts(self):
        q, lengths, runs = halves(3, 6, 128), (300, 7, 0), 20
        cache, k, v = self.paged_cache(16, lengths)
        o = np.zeros_like(q)
        for b, h in np.ndindex(2, 6):
            o[b, h] = softmax(k[b, : lengths[b], h // 3] @ q[b, h] / 8) @ v[b, : lengths[b], h // 3]
        with tempfile.TemporaryDirectory() as folder:
            paths = {name: Path(folder, f"{name}.npy") for name in [*cache, "q", "parts", "lse"]}
            for name, array in (cache | {"q": q}).items():
                np.save(paths[name], array)
            words = " ".join(f"{name}={path}" for name, path in paths.items())
            tilec(f"run decode_parts --device ref -D PAGE=16 Z={runs} scale=0.125 {words}")
            parts = {name: np.load(paths[name]) for name in ("parts", "lse")}
        self.assertEqual(np.isfinite(parts["lse"][:, 0]).sum(1).tolist(), [3, 1, 0])
        self.check("merge_parts", parts, {"o": o})

    def paged_cache(self, page, lengths):
        """Its pages are in no order, and hold NaN past each sequence's end."""
        count = -(-max(lengths) // page)
        pages = random.permutation(len(lengths) * count).reshape(-1, count)
        keys, values = (halves(len(lengths), count * page, 2, 128) for _ in range(2))
        cache = {"pages": pages, "lengths": integers(*lengths)}
        for name, rows in [("k", keys), ("v", values)]:
            for b, length in enumerate(lengths):
                rows[b, length:] = np.nan
            cache[name] = np.empty((pages.size, page, 2, 128))
            cache[name][pages.ravel()] = rows.reshape(-1, page, 2, 128)
        return cache, keys, values

    def test_decoding_from_pages_of_any_size(self):
        q, lengths = halves(3, 6, 128), (150, 7, 0)
        for page in (1, 16, 24, 100):
            cache, k, v = self.paged_cache(page, lengths)
            o = np.zeros_like(q)
            for b, h in np.ndindex(2, 6):
                o[b, h] = (
                    softmax(k[b, : lengths[b], h // 3] @ q[b, h] / 8) @ v[b, : lengths[b], h // 3]
                )
            for kernel in (["decode"], ["paged_attention", "--kernel", "paged_decode"]):
                with self.subTest(kernel[0], page=page):
                    flags = [*kernel[1:], "-D", f"PAGE={page}", "scale=0.125"]
                    self.check(kernel[0], cache | {"q": q}, {"o": o}, *flags)

    def test_paged_prefill(self):
        q, lengths = halves(2, 140, 4, 128), (170, 140)
        for page in (1, 16, 24):
            cache, k, v = self.paged_cache(page, lengths)
            o = np.zeros_like(q)
            for b, row, h in np.ndindex(2, 140, 4):
                seen = lengths[b] - 139 + row
                weights = softmax(k[b, :seen, h // 2] @ q[b, row, h] / 8)
                o[b, row, h] = weights @ v[b, :seen, h // 2]
            cache["earlier"] = cache.pop("lengths") - 140
            flags = ["--kernel", "paged_prefill", "-D", f"PAGE={page}", "scale=0.125"]
            with self.subTest(page=page):
                self.check("paged_attention", cache | {"q": q}, {"o": o}, *flags)

    def test_gguf_matmul(self):
        """Random bytes but for the f16 factors, so that every field takes every value."""
        for name, factors, depth in [("Q8_0", 1, 352), ("Q4_0", 1, 352), ("Q4_K", 2, 512)]:
            kind = gguf.GGMLQuantizationType[name]
            weights, size = gguf.GGML_QUANT_SIZES[kind]
            blocks = random.integers(0, 256, (45, depth // weights, size), np.uint8)
            scales = (halves(*blocks.shape[:2], factors) / 64).astype(np.float16)
            blocks[:, :, : 2 * factors] = scales.view(np.uint8)
            x, w = halves(20, depth), blocks.reshape(45, -1)
            y = x @ gguf.dequantize(w, kind).T
            with self.subTest(name):
                self.check("gguf_matmul", {"x": x, "w": w}, {"y": y}, "-D", f"FORMAT={kind.value}")

    def test_awq_matmul(self):
        def packed(codes):
            columns = codes.reshape(len(codes), -1, 8)[:, :, [0, 2, 4, 6, 1, 3, 5, 7]]
            return (columns << 4 * np.arange(8)).sum(2).astype(np.uint32).view(np.int32)

        x, scales = halves(20, 300), halves(3, 88)
        codes, zeros = random.integers(0, 16, (300, 88)), random.integers(0, 16, (3, 88))
        y = x @ ((codes - zeros.repeat(128, 0)[:300]) * scales.repeat(128, 0)[:300])
        inputs = {"x": x, "w": packed(codes), "scales": scales, "zero_points": packed(zeros)}
        self.check("awq_matmul", inputs, {"y": y})

    def test_mxfp4_matmul(self):
        x = random.integers(-2, 3, (20, 300)).astype(np.float64)
        w = random.integers(0, 16, (45, 300), np.uint8).view(float4_e2m1fn).astype(np.float64)
        scales = 2.0 ** random.integers(-3, 3, (45, 10))
        y = (x @ (w * scales.repeat(32, 1)[:, :300]).T).astype(bfloat16).astype(np.float64)
        self.check("mxfp4_matmul", {"x": x, "w": w, "scales": scales}, {"y": y})

    def test_dequantize_matmul(self):
        x, w, scales = halves(20, 150), random.integers(-128, 128, (150, 30)), halves(3, 30)
        y = x @ (w * scales.repeat(64, 0)[:150])
        self.check("dequantize_matmul", {"x": x, "w": w, "scales": scales}, {"y": y})

    def test_convolution(self):
        image, filters = halves(5, 21, 10), halves(3, 3, 10, 12)
        padded = np.pad(image, ((1, 1), (1, 1), (0, 0)))
        result = sum(padded[r : r + 5, s : s + 21] @ filters[r, s] for r, s in np.ndindex(3, 3))
        self.check("convolution", {"image": image, "filters": filters}, {"result": result})

    def test_varlen_attention(self):
        q, k, v = halves(2, 2, 9, 64), halves(200, 2, 64), halves(200, 2, 64)
        k[190:] = v[190:] = np.nan
        starts, o = integers(0, 33, 190), np.empty_like(q)
        for b, h in np.ndindex(2, 2):
            keys = slice(starts[b], starts[b + 1])
            o[b, h] = softmax(q[b, h] @ k[keys, h].T / 8) @ v[keys, h]
        inputs = {"q": q, "k": k, "v": v, "starts": starts}
        self.check("varlen_attention", inputs, {"o": o}, "scale=0.125")

    def test_attention_backward(self):
        q, k, v, dout = halves(2, 70, 64), halves(2, 90, 64), halves(2, 90, 64), halves(2, 70, 64)
        scores = q @ k.swapaxes(1, 2) / 8
        p, dp = softmax(scores), dout @ v.swapaxes(1, 2)
        ds = p * (dp - (p * dp).sum(2, keepdims=True)) / 8
        inputs = {"q": q, "k": k, "v": v, "dout": dout, "dq": np.zeros_like(q)}
        inputs |= {"lse": np.log(np.exp(scores).sum(2)), "delta": (p @ v * dout).sum(2)}
        expected = {"dq": ds @ k, "dk": ds.swapaxes(1, 2) @ q, "dv": p.swapaxes(1, 2) @ dout}
        self.check("attention_backward", inputs, expected)


if __name__ == "__main__":
    main()
