"""Checks std/random.tile and the examples of an inference engine against NumPy in float64, on the
reference evaluator and on the simulator for each back end.
"""

import math
import os
from pathlib import Path

import numpy as np

from harness import BACK_ENDS, ROOT, FolderTest, main, tilec

DEVICES = ["--device ref", *(f"--device sim --target {target}" for target in BACK_ENDS)]
if os.environ.get("TILEC_DEVICE") == "gpu":
    DEVICES = [f"--device gpu --target {target}" for target in BACK_ENDS]
SEED, OFFSET = 0xFEDCBA9876543211, 0x123456789
STREAM = f"seed={SEED} offset={OFFSET}"
VOCABULARY = 128256

# The "philox4x32 10" lines of tests/kat_vectors in D. E. Shaw Research's Random123,
# https://github.com/DEShawResearch/random123: a counter, a key and the result.
KNOWN_ANSWERS = """
00000000 00000000 00000000 00000000  00000000 00000000  6627e8d5 e169c58d bc57ac4c 9b00dbd8
ffffffff ffffffff ffffffff ffffffff  ffffffff ffffffff  408f276d 41c83b0e a20bc7c6 6d5451fd
243f6a88 85a308d3 13198a2e 03707344  a4093822 299f31d0  d16cfe09 94fdcceb 5001e420 24126ea1
"""

PHILOX = """import "std/random.tile"
kernel known(x: u32[M, 6], out y: u32[M, 4]) grid (i < M) {
  let a, b, c, d = philox(x[i, 0], x[i, 1], x[i, 2], x[i, 3], x[i, 4], x[i, 5])
  y[i, 0] = a; y[i, 1] = b; y[i, 2] = c; y[i, 3] = d
}
"""

DISTRIBUTIONS = """import "std/random.tile"
kernel shape(bits: u32[2, N], out flat: f32[N], out bell: f32[2, N]) grid (j < cdiv(N, 256)) {
  let first, second = normal(bits[0, j*256 +: 256], bits[1, j*256 +: 256])
  flat[j*256 +: 256] = uniform(bits[0, j*256 +: 256])
  bell[0, j*256 +: 256] = first
  bell[1, j*256 +: 256] = second
}
"""


def random_bits(rows, columns):
    """The corner of the table of SEED and OFFSET."""
    shape, word = (rows, -(-columns // 4)), 2**32
    b, a = np.indices(shape, np.uint64)
    d, c = (np.full(shape, half, np.uint64) for half in divmod(OFFSET, word))
    high, low = divmod(SEED, word)
    for _ in range(10):
        a, c = a * 0xD2511F53, c * 0xCD9E8D57
        a, b, c, d = (c // word) ^ b ^ low, c % word, (a // word) ^ d ^ high, a % word
        low, high = (low + 0x9E3779B9) % word, (high + 0xBB67AE85) % word
    return np.stack([a, b, c, d], -1).reshape(rows, -1)[:, :columns]


def uniform(bits):
    return ((bits >> 9) + 0.5) / 2**23


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def draw(weights, chance):
    return np.searchsorted(np.cumsum(weights), chance * weights.sum())


class Engine(FolderTest):
    def setUp(self):
        super().setUp()
        self.random = np.random.default_rng(1)

    def halves(self, *shape, scale=1.0):
        return (scale * self.random.standard_normal(shape)).astype(np.float16).astype(np.float64)

    def launch(self, device, source, flags, inputs, *outputs):
        """The outputs of an example, or of a file in the test's folder."""
        for name in outputs:
            Path(f"{name}.npy").unlink(missing_ok=True)
        for name, array in inputs.items():
            np.save(f"{name}.npy", array)
        path = source if source.endswith(".tile") else ROOT / f"examples/{source}.tile"
        bindings = " ".join(f"{name}={name}.npy" for name in {*inputs, *outputs})
        tilec(f"run {path} {flags} {device} {bindings}", environment={"TILEC_SIM_STRICT": "1"})
        return [np.load(f"{name}.npy") for name in outputs]

    def assertClose(self, got, wanted, tolerance, message):
        """Row by row, so that a wrong one cannot hide among many."""
        self.assertEqual(got.shape, wanted.shape, message)
        errors = np.linalg.norm(got - wanted, axis=-1) / np.linalg.norm(wanted, axis=-1)
        self.assertLessEqual(errors.max(), tolerance, message)

    def check(self, source, flags, inputs, expected, tolerance=1e-3, devices=DEVICES):
        """Integers must be equal."""
        for device in devices:
            results = self.launch(device, source, flags, inputs, *expected)
            for got, (name, wanted) in zip(results, expected.items(), strict=True):
                if np.issubdtype(wanted.dtype, np.integer):
                    np.testing.assert_array_equal(got, wanted, f"{name}, {flags} {device}")
                else:
                    self.assertClose(got, wanted, tolerance, f"{name}, {flags} {device}")


class Random(Engine):
    def test_philox_gives_the_known_answers(self):
        words = np.array([int(word, 16) for word in KNOWN_ANSWERS.split()], np.uint32)
        given, answers = np.hsplit(words.reshape(3, 10), [6])
        Path("known.tile").write_text(PHILOX)
        self.check("known.tile", "", {"x": given}, {"y": answers})

    def test_uniform_and_normal(self):
        bits = random_bits(2, 5001).astype(np.uint32)
        bits[:, :4] = [[0, 0, 2**32 - 1, 2**32 - 1], [0, 2**32 - 1, 0, 2**32 - 1]]
        radius, angle = np.sqrt(-2 * np.log(1 - uniform(bits[0]))), 2 * np.pi * uniform(bits[1])
        Path("shape.tile").write_text(DISTRIBUTIONS)
        for device in DEVICES:
            flat, bell = self.launch(device, "shape.tile", "", {"bits": bits}, "flat", "bell")
            np.testing.assert_array_equal(flat, uniform(bits[0]), device)
            self.assertTrue(flat.min() > 0 and flat.max() < 1, device)
            wanted = radius * [np.cos(angle), np.sin(angle)]
            self.assertClose(bell.T, wanted.T, 2e-6, device)
            # Kolmogorov and Smirnov's test, at the level of 1%.
            shares = np.array([(1 + math.erf(x / 2**0.5)) / 2 for x in np.sort(bell, None)])
            distance = abs(shares - np.linspace(0, 1, bell.size)).max()
            self.assertLess(distance, 1.63 / bell.size**0.5, device)

    def test_dropout_is_the_same_for_any_tile(self):
        x = self.halves(7, 1030)
        y = np.where(uniform(random_bits(*x.shape)) >= 0.25, x / 0.75, 0)
        for tile in ("", "-D BM=2 -D BN=96"):
            self.check("dropout", f"rate=0.25 {STREAM} {tile}", {"x": x}, {"y": y})


class Rotary(Engine):
    def check_form(self, kernel, size, first, second):
        x, positions = self.halves(4, 35, size), np.array([0, 1, 777, 999_999], np.int32)
        frequencies = (500_000 ** -(np.arange(0, size, 2) / size)).astype(np.float32)
        angles = (positions.astype(np.float32)[:, None] * frequencies).astype(np.float64)
        turned = (x[..., first] + 1j * x[..., second]) * np.exp(1j * angles[:, None])
        y = np.empty_like(x)
        y[..., first], y[..., second] = turned.real, turned.imag
        inputs = {"x": x, "positions": positions, "frequencies": frequencies}
        self.check("rotary", f"--kernel {kernel} -D D={size}", inputs, {"y": y})

    def test_halves(self):
        for size in (128, 80):
            self.check_form("rotary_halves", size, slice(size // 2), slice(size // 2, size))

    def test_pairs(self):
        for size in (128, 80):
            self.check_form("rotary_pairs", size, slice(0, size, 2), slice(1, size, 2))


class Scans(Engine):
    def test_running_sum(self):
        x = self.halves(3, 9001)
        self.check("scan", "--kernel running_sum", {"x": x}, {"y": x.cumsum(1)}, 1e-5)
        x = self.random.integers(-999, 999, (2, 4097))
        self.check("scan", "--kernel running_sum -D T=i32", {"x": x}, {"y": x.cumsum(1)})

    def test_linear_attention(self):
        q, k, v = self.halves(2, 150, 128), self.halves(2, 150, 128), self.halves(2, 150, 64)
        decay = abs(self.halves(2, 150, scale=0.02))
        decay[1, 70] = 200  # Its own exponential would overflow.
        decay[0, 70] = np.inf
        state, o = self.halves(2, 128, 64), np.empty_like(v)
        inputs = {"q": q, "k": k, "v": v, "decay": decay, "state": state.copy()}
        for h, s in np.ndindex(decay.shape):
            state[h] = np.exp(-decay[h, s]) * state[h] + np.outer(k[h, s], v[h, s])
            o[h, s] = q[h, s] @ state[h]
        self.check("scan", "--kernel linear_attention", inputs, {"o": o, "state": state})


class Experts(Engine):
    def test_route(self):
        logits = self.halves(37, 60)  # Qwen1.5-MoE has 60 experts, and does not renormalise.
        logits[0], logits[1, 2:] = 0, logits[1, 2:] - 200
        experts = np.argsort(-logits, kind="stable")[:, :4]
        expected = {"experts": experts, "weights": np.take_along_axis(softmax(logits), experts, 1)}
        flags = "--kernel route -D E=60 -D TOP=4 -D RENORMALISE=false"
        self.check("experts", flags, {"logits": logits}, expected, 1e-5)

    def test_group(self):
        experts = self.random.choice([1, 2, 4, 5, 6], 2500)
        starts = np.searchsorted(np.sort(experts), range(9))
        expected = {"order": np.argsort(experts, kind="stable"), "starts": starts}
        self.check("experts", "--kernel group", {"experts": experts}, expected)

    def test_the_whole_layer(self):
        x, residual, logits = self.halves(150, 72), self.halves(150, 72), self.halves(150, 5)
        logits[:, 1] -= 99  # One expert gets no token, and another more than a tile of them.
        logits[:, 3] += 3
        gate, up = self.halves(2, 5, 88, 72, scale=0.1)
        down, wanted = self.halves(5, 72, 88, scale=0.1), residual.copy()
        for token, row in enumerate(x):
            best = np.argsort(-logits[token], kind="stable")[:2]
            for e, weight in zip(best, softmax(logits[token, best]), strict=True):
                gated = gate[e] @ row
                wanted[token] += weight * down[e] @ (gated / (1 + np.exp(-gated)) * (up[e] @ row))

        for device in DEVICES:
            flags, inputs = "--kernel route -D E=5", {"logits": logits}
            experts, weights = self.launch(device, "experts", flags, inputs, "experts", "weights")
            flags, inputs = "--kernel group -D E=5", {"experts": experts.ravel()}
            order, starts = self.launch(device, "experts", flags, inputs, "order", "starts")
            groups = {"order": order, "starts": starts}
            inputs = groups | {"x": x, "gate": gate, "up": up, "weights": weights.ravel()}
            (hidden,) = self.launch(device, "experts", "--kernel expert_up", inputs, "hidden")
            inputs = groups | {"hidden": hidden, "down": down}
            inputs["y"] = residual
            self.check("experts", "--kernel expert_down", inputs, {"y": wanted}, devices=[device])


class Sampling(Engine):
    def test_top_k(self):
        logits = (self.random.standard_normal((6, VOCABULARY - 3)) - 20).astype(np.float32)
        logits[1, -70:] += 9  # The best lie together, in the last and partial runs.
        logits[2, 5:] = -np.inf  # Fewer than k are allowed.
        top_k, top_p = np.array([64, 64, 50, 1, 7, 40]), np.array([1, 0.9, 1, 1, 0, 0.5])
        temperature, chances = np.array([9, 2, 1, 1, 1, 0.5]), uniform(random_bits(6, 1))
        tokens = []
        for b, row in enumerate(logits.astype(np.float64)):
            best = np.argsort(-row)[: top_k[b]]
            shares = softmax(row[best] / temperature[b])
            tokens.append(best[draw(shares[shares.cumsum() - shares <= top_p[b]], chances[b, 0])])
        runs = np.pad(logits, [(0, 0), (0, 3)], constant_values=-np.inf).reshape(6, -1, 64)

        inputs = {"logits": logits, "temperature": temperature, "top_k": top_k, "top_p": top_p}
        for device in DEVICES:
            flags = "--kernel find_peaks"
            (peaks,) = self.launch(device, "sampling", flags, {"logits": logits}, "peaks")
            np.testing.assert_array_equal(peaks, runs.max(2), device)
            flags, expected = f"--kernel sample_top_k {STREAM}", {"tokens": np.array(tokens)}
            self.check("sampling", flags, inputs | {"peaks": peaks}, expected, devices=[device])

    def test_top_p(self):
        logits = (3 * self.random.standard_normal((3, VOCABULARY - 3)) - 20).astype(np.float32)
        logits[1, ::2] = -np.inf
        temperature, top_p = np.array([2, 1, 0.7]), np.array([0.9, 0.3, 0])
        chances, tokens = uniform(random_bits(3, 256)).reshape(3, -1, 4), []
        for b, row in enumerate(logits.astype(np.float64)):
            shares, bar = softmax(row / temperature[b]), -np.inf
            for across, down, *_ in chances[b]:
                table = np.pad(shares * (row > bar), (0, -len(row) % 4096)).reshape(-1, 4096)
                column = draw(table.sum(0), across)
                token = draw(table[:, column], down) * 4096 + column
                bar = row[token]
                if shares[row > bar].sum() <= top_p[b]:
                    break
            tokens.append(token)
        self.assertEqual(tokens[2], logits[2].argmax())
        inputs = {"logits": logits, "temperature": temperature, "top_p": top_p}
        flags = f"--kernel sample_top_p {STREAM}"
        self.check("sampling", flags, inputs, {"tokens": np.array(tokens)})

        inputs = {"logits": logits[:, :500], "temperature": np.zeros(3), "top_p": np.ones(3)}
        self.check("sampling", flags, inputs, {"tokens": logits[:, :500].argmax(1)})

    def test_top_p_draws_each_token_as_often_as_it_should(self):
        count, shares = 2000, np.array([0.05, 0.3, 0.08, 0.12, 0.04, 0.25, 0.16])
        kept = np.where(shares > 0.15, shares, 0)  # The two likeliest hold 0.55, and three 0.71.
        inputs = {"logits": np.tile(2 * np.log(shares), (count, 1))}
        inputs |= {"temperature": np.full(count, 2.0), "top_p": np.full(count, 0.6)}
        flags = f"--kernel sample_top_p -D MOST=8 -D BN=4 {STREAM}"
        (tokens,) = self.launch(DEVICES[0], "sampling", flags, inputs, "tokens")
        wanted = count * kept / kept.sum()
        errors = abs(np.bincount(tokens, minlength=len(shares)) - wanted)
        self.assertTrue((errors <= 3 * np.sqrt(wanted)).all(), errors)


if __name__ == "__main__":
    main()
