"""The one list of workloads, for predictions and for a GPU, at the sizes of real models.

Unless a row says otherwise they are Llama 3 8B's: 4,096 channels, 14,336 in the MLP, and 32 query
heads of 128 that share 8 key heads. Every byte of every tensor is needed, so that the tensors'
sizes give the roofline.
"""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

KERNELS = "tools/bench/user_kernels"
CHANNELS, WIDE, HEADS, KEY_HEADS, HEAD = 4096, 14336, 32, 8, 128
VOCABULARY = 128256
STREAM: dict[str, float] = {"seed": 1, "offset": 0}  # Of random numbers.
PACKED_WEIGHTS = {
    "gguf q8_0": "gguf_matmul.tile -D FORMAT=8",
    "gguf q4_0": "gguf_matmul.tile -D FORMAT=2",
    "gguf q4_k": "gguf_matmul.tile -D FORMAT=12",
    "awq": "awq_matmul.tile",
    "mxfp4": "mxfp4_matmul.tile",
}


@dataclass(frozen=True)
class Workload:
    name: str
    source: str  # A built-in kernel, or a file of the project, with its flags.
    sizes: dict[str, float]  # Its dimensions and scalars.
    flop: float = 0  # That the problem needs in products, with no padding and no masked scores.
    factor: str = "f16"  # The type that those multiply.
    tables: Mapping[str, Sequence[float]] = field(
        default_factory=dict
    )  # The tensors that steer it.
    peer: str = ""  # The function of peers.py that checks it, and has others' kernels for it.
    older: tuple[str, ...] = ()  # The targets that it is also timed as, beside the newest.

    def constant(self, name: str, default: str = "") -> str:
        """What the source's flags define."""
        found = re.search(rf"-D {name}=(\S+)", self.source)
        return found[1] if found else default


def product(
    name: str, source: str, m: int, n: int, k: int, count: float = 1, factor: str = "f16"
) -> Workload:
    sizes: dict[str, float] = {"M": m, "N": n, "K": k}
    return Workload(f"{name} {m}x{n}x{k}", source, sizes, count * 2 * m * n * k, factor)


def matmul(element: str, size: int) -> Workload:
    return product(f"matmul {element}", f"matmul -D T={element}", size, size, size, factor=element)


def fp8(kernel: str, m: int, n: int, k: int) -> Workload:
    return product(kernel, f"{KERNELS}/{kernel}.tile", m, n, k, factor="e4m3")


def tokens(batch: int, length: int) -> str:
    text = f"{length // 1024}k" if length % 1024 == 0 else str(length)
    return text if batch == 1 else f"{batch}x{text}"


def attention(
    size: int,
    batch: int,
    length: int,
    is_causal: bool,
    heads: tuple[int, int] = (HEADS, KEY_HEADS),
    kernel: str = "attention",
) -> Workload:
    """A causal one counts half the FLOP."""
    source = kernel if kernel == "attention" else f"{KERNELS}/{kernel}.tile"
    sharing = "" if heads[0] == heads[1] else " grouped"
    return Workload(
        f"{kernel} d{size}{sharing} {tokens(batch, length)}{' causal' if is_causal else ''}",
        f"{source} -D D={size} -D CAUSAL={str(is_causal).lower()}",
        {"B": batch, "H": heads[0], "G": heads[1], "S": length, "L": length, "scale": size**-0.5},
        4 * batch * heads[0] * length**2 * size / (2 if is_causal else 1),
    )


def uneven(count: int, mean: int) -> list[int]:
    """Lengths from a quarter of the mean to seven quarters, in no order."""
    if count == 1:
        return [mean]
    return [mean // 4 + 3 * mean * (i * 5 % count) // (2 * count - 2) for i in range(count)]


def starts(lengths: list[int]) -> list[int]:
    return [0, *itertools.accumulate(lengths)]


def paged(name: str, source: str, lengths: list[int], page: int, flop_per_key: int) -> Workload:
    """One new token for each sequence, whose pages lie scattered over the cache."""
    counts = [-(-length // page) for length in lengths]
    total, most = sum(counts), max(counts)
    pages = [
        (first + i) * 7919 % total if i < count else 0
        for first, count in zip(starts(counts), counts, strict=False)
        for i in range(most)
    ]
    sizes = {"B": len(lengths), "P": total, "U": most, "scale": HEAD**-0.5}
    tables = {"pages": pages, "lengths": lengths}
    return Workload(name, source, sizes, flop_per_key * sum(lengths), tables=tables)


def with_sizes(workload: Workload, **sizes: float) -> Workload:
    return replace(workload, sizes=workload.sizes | sizes)


def beside_peers() -> Iterator[Workload]:
    """Attention has 2,048 channels and 16k tokens in all, as in FlashAttention's papers."""
    for size, element in itertools.product((4096, 8192), ("f16", "bf16")):
        older = ("sm_80", "sm_61") if (size, element) == (4096, "f16") else ()
        yield replace(matmul(element, size), peer="matmul", older=older)
    yield replace(product("linear", "linear", 4096, 4096, 4096), peer="linear", older=("sm_80",))
    yield replace(fp8("fp8_matmul", 8192, 8192, 8192), peer="fp8_matmul")
    for size, batch, is_causal in itertools.product((128, 64), (1, 4), (False, True)):
        workload = attention(size, batch, 16384 // batch, is_causal, (2048 // size,) * 2)
        yield replace(workload, peer="attention", older=("sm_80",) if batch == 4 else ())


def dense_products() -> Iterator[Workload]:
    for rows in (1, 16, 128, 1100):
        yield product("linear", "linear", rows, CHANNELS, CHANNELS)
    yield product("linear", "linear", 16, CHANNELS, WIDE)
    yield product("linear gelu", "linear -D ACT=2", 4096, WIDE, CHANNELS)
    yield product("linear", "linear", 1024, 50257, 768)  # GPT-2's vocabulary, which is odd.
    yield product("linear", "linear", 4096, 1024, 588)  # ViT-L/14's patches.
    for element in ("tf32", "f32", "i8"):
        yield matmul(element, 4096)
    yield product("layer", f"{KERNELS}/layer.tile", 4096, 4096, 4096, factor="tf32")
    for rows in (16, 128):
        yield product("split_k_matmul", "split_k_matmul", rows, CHANNELS, WIDE)
    # Only the products with values that are kept count.
    yield product("sparse_matmul", "sparse_matmul", WIDE, 4096, CHANNELS, count=0.5)
    for rows in (16, 4096):
        yield product("swiglu", "examples/swiglu.tile", rows, WIDE, CHANNELS, count=2)


def quantised_products() -> Iterator[Workload]:
    for rows in (16, 4096):
        yield product("dequantize_matmul", "examples/dequantize_matmul.tile", rows, WIDE, CHANNELS)
        yield fp8("fp8_block", rows, WIDE, CHANNELS)
    for kernel, rows in [("w4a16", 1), ("w4a16", 16), ("w4a16", 4096), ("w4a16_swapped", 16)]:
        yield product(kernel, f"{KERNELS}/w4a16.tile --kernel {kernel}", rows, WIDE, CHANNELS)
    for name, source in PACKED_WEIGHTS.items():
        factor = "bf16" if name == "mxfp4" else "f16"
        yield product(name, f"examples/{source}", 16, WIDE, CHANNELS, factor=factor)


def irregular_products() -> Iterator[Workload]:
    gathered = product("gathered", f"{KERNELS}/gathered.tile", 4096, 4096, 4096)
    order = [row * 7919 % 4096 for row in range(4096)]
    yield replace(with_sizes(gathered, S=4096), tables={"order": order})
    experts, flop_per_row = 8, 2 * WIDE * CHANNELS  # Mixtral 8x7B.
    weights = {"E": experts, "N": WIDE, "K": CHANNELS}
    for rows in (16, 512):
        yield Workload(
            f"grouped_matmul {experts}x{rows}",
            "examples/grouped_matmul.tile",
            weights | {"G": experts, "R": rows},
            experts * rows * flop_per_row,
            tables={"expert": list(range(experts))},
        )
        first_rows = starts(uneven(experts, rows))
        yield Workload(
            f"ragged {experts}x{rows}",
            f"{KERNELS}/ragged.tile",
            weights | {"A": first_rows[-1]},
            first_rows[-1] * flop_per_row,
            tables={"start": first_rows},
        )
    side, counts = CHANNELS // 32, uneven(CHANNELS // 32, 16)  # An eighth of the blocks.
    columns = [(row + 4 * i) % side for row, count in enumerate(counts) for i in range(count)]
    yield Workload(
        "block_sparse_matmul 4096",
        "examples/block_sparse_matmul.tile",
        {"P": len(columns), "R": side, "K": CHANNELS, "N": 4096},
        2 * len(columns) * 32 * 32 * 4096,
        tables={"starts": starts(counts), "columns": columns},
    )
    for side, channels in [(56, 64), (128, 512)]:  # ResNet-50, and Stable Diffusion's decoder.
        yield Workload(
            f"convolution {side}x{side}x{channels}",
            "examples/convolution.tile",
            {"H": side, "W": side, "C": channels, "F": channels},
            2 * 9 * side**2 * channels**2,
        )


def mixture_of_experts() -> Iterator[Workload]:
    source, experts, top = "examples/experts.tile --kernel", 8, 2  # Mixtral 8x7B.
    # No size says how few rows an expert has in decoding, so a flag does.
    for count, flags in [(64, " -D BM=32"), (4096, "")]:
        first_rows = starts(uneven(experts, count * top // experts))
        first_rows[-1] = choices = count * top
        ends = list(itertools.pairwise(first_rows))
        scattered = [i * 7919 % choices for i in range(choices)]
        order = [choice for start, end in ends for choice in sorted(scattered[start:end])]
        sorted_experts = [e for e, (start, end) in enumerate(ends) for _ in range(start, end)]
        chosen = [e for _, e in sorted(zip(order, sorted_experts, strict=True))]
        name, tables = tokens(1, count), {"order": order, "starts": first_rows}
        yield Workload(f"route {name}", f"{source} route", {"S": count})
        yield Workload(
            f"group {name}", f"{source} group", {"C": choices}, tables={"experts": chosen}
        )
        for kernel, n, k, products in [("up", WIDE, CHANNELS, 2), ("down", CHANNELS, WIDE, 1)]:
            yield Workload(
                f"expert_{kernel} {name}",
                f"{source} expert_{kernel}{flags}",
                {"S": count, "C": choices, "E": experts, "N": n, "K": k},
                products * 2 * choices * n * k,
                tables=tables,
            )


def sampling() -> Iterator[Workload]:
    """`sample_top_k` reads a thirtieth of the logits, so its roofline is too long."""
    source = "examples/sampling.tile --kernel"
    for batch in (1, 64):
        name, sizes = f"{batch}x{VOCABULARY}", {"B": batch, "V": VOCABULARY}
        yield Workload(f"find_peaks {name}", f"{source} find_peaks", {**sizes})
        settings = {"temperature": 0.7, "top_p": 0.9, "top_k": 50}
        tables = {setting: [value] * batch for setting, value in settings.items()}
        for kernel in ("sample_top_k", "sample_top_p"):
            yield Workload(f"{kernel} {name}", f"{source} {kernel}", STREAM | sizes, tables=tables)


def scans() -> Iterator[Workload]:
    source = "examples/scan.tile --kernel"
    yield Workload(
        f"running_sum 256x{VOCABULARY}", f"{source} running_sum", {"M": 256, "N": VOCABULARY}
    )
    heads, length = 128, 4096  # Codestral Mamba, whose state is 128 x 64 for each head.
    sizes: dict[str, float] = {"H": heads, "S": length}
    flop = 4 * heads * length * 128 * 64  # The recurrence's own: to update the state, and read it.
    yield Workload(
        f"linear_attention {tokens(1, length)}", f"{source} linear_attention", sizes, flop
    )


def prefill() -> Iterator[Workload]:
    for batch, length in [(1, 512), (32, 128), (1, 8192)]:
        yield attention(HEAD, batch, length, True)
    for size, heads in [(80, (32, 32)), (96, (32, 32)), (192, (16, 16)), (256, (16, 8))]:
        yield attention(size, 1, 4096, True, heads)  # As in Phi-2, Phi-3, DeepSeek, Gemma 2.
    plain = attention(HEAD, 1, 8192, True)
    name, source = plain.name.replace(" ", " e4m3 ", 1), f"{plain.source} -D T=e4m3"
    yield replace(plain, name=name, source=source, factor="e4m3")
    for length in (512, 8192):
        yield attention(HEAD, 1, length, True, kernel="attention_where")
        window, plain = 4096, attention(HEAD, 1, length, True)
        scores = sum(min(row + 1, window) for row in range(length))
        sizes = plain.sizes | {"cap": 50.0, "window": window}
        name = f"flex {tokens(1, length)}"
        yield Workload(name, f"{KERNELS}/flex.tile", sizes, 4 * HEADS * scores * HEAD)
    for length in (512, 4096):
        keys = starts(uneven(8, length))
        yield Workload(
            f"varlen_attention {tokens(8, length)}",
            f"examples/varlen_attention.tile -D D={HEAD}",
            {"B": 8, "H": HEADS, "S": 512, "L": keys[-1], "scale": HEAD**-0.5},
            4 * HEADS * 512 * keys[-1] * HEAD,
            tables={"starts": keys},
        )
        yield Workload(
            f"attention_backward {tokens(1, length)}",
            f"examples/attention_backward.tile -D D={HEAD}",
            {"H": HEADS, "S": length, "L": length},
            10 * HEADS * length**2 * HEAD,
        )
    for is_causal in (False, True):
        forward = attention(HEAD, 4, 4096, is_causal)
        yield replace(
            forward,
            name=forward.name.replace("attention", "attention_backward"),
            source=forward.source.replace("attention", "attention_backward"),
            flop=2.5 * forward.flop,
        )


def decoding() -> Iterator[Workload]:
    split = f"{KERNELS}/split_decode.tile --kernel"
    for batch, length, splits in [(1, 16384, 16), (64, 1024, 2)]:
        lengths, name, flop = uneven(batch, length), tokens(batch, length), 4 * HEADS * HEAD
        workload = paged(f"decode {name}", "decode", lengths, 64, flop)
        yield with_sizes(workload, H=HEADS, G=KEY_HEADS)
        workload = paged(f"split_decode {name}", f"{split} split_decode", lengths, 16, flop)
        yield with_sizes(workload, H=HEADS, G=KEY_HEADS, Z=splits)
        yield Workload(f"merge {name}", f"{split} merge", {"B": batch, "H": HEADS, "Z": splits})
        flop = 2 * 128 * (576 + 512)  # DeepSeek-V3.
        yield with_sizes(paged(f"mla {name}", f"{KERNELS}/mla.tile", lengths, 64, flop), H=128)
    workload = paged("decode_parts 32k", "decode_parts", [32768], 64, 4 * HEADS * HEAD)
    yield with_sizes(workload, H=HEADS, G=KEY_HEADS, Z=16)
    yield Workload("merge_parts 32k", "merge_parts", {"B": 1, "H": HEADS, "Z": 16})
    lengths, flop, example = uneven(64, 1024), 4 * HEADS * HEAD, "examples/paged_attention.tile"
    for page in (1, 16):
        workload = paged(f"decode 64x1k page {page}", f"decode -D PAGE={page}", lengths, page, flop)
        yield with_sizes(workload, H=HEADS, G=KEY_HEADS)
    workload = paged("paged_decode 64x1k", f"{example} --kernel paged_decode", lengths, 16, flop)
    yield with_sizes(workload, H=HEADS, G=KEY_HEADS)
    lengths, chunk = uneven(8, 4096), 512  # The newest tokens of each sequence.
    workload = paged("paged_prefill 8x4k", f"{example} --kernel paged_prefill", lengths, 16, flop)
    yield replace(
        with_sizes(workload, H=HEADS, G=KEY_HEADS, S=chunk),
        flop=flop * chunk * sum(length - (chunk - 1) / 2 for length in lengths),
        tables={"pages": workload.tables["pages"], "earlier": [each - chunk for each in lengths]},
    )


def without_products() -> Iterator[Workload]:
    norm = "examples/norm.tile --kernel"
    for rows in (1, 4096):
        yield Workload(f"rmsnorm {rows}x{CHANNELS}", f"{norm} rmsnorm", {"M": rows, "N": CHANNELS})
    yield Workload("layernorm 4096x768", f"{norm} layernorm", {"M": 4096, "D": 768})  # GPT-2.
    for rows, columns in [
        (16, VOCABULARY),
        (4096, 4096),
    ]:  # The vocabulary, and attention's scores.
        shape: dict[str, float] = {"M": rows, "N": columns}
        yield Workload(f"softmax {rows}x{columns}", "examples/softmax.tile", shape)
    yield Workload(f"transpose 4096x{WIDE}", "examples/transpose.tile", {"M": 4096, "N": WIDE})
    yield Workload("axpy 16M", "examples/axpy.tile", {"a": 0.5, "N": 4096 * CHANNELS})
    shape = STREAM | {"M": 4096, "N": CHANNELS, "rate": 0.1}
    yield Workload(f"dropout 4096x{CHANNELS}", "examples/dropout.tile", shape)
    for kernel in ("rotary_halves", "rotary_pairs"):
        source = f"examples/rotary.tile --kernel {kernel}"
        positions = {"positions": list(range(4096))}
        yield Workload(f"{kernel} 4k", source, {"S": 4096, "H": HEADS}, tables=positions)
    yield product("min_plus", "examples/min_plus.tile", 1024, 1024, 1024, count=0)


# The most important first, as a GPU's time may run out.
WORKLOADS = [
    *beside_peers(),
    *dense_products(),
    *decoding(),
    *prefill(),
    *quantised_products(),
    *irregular_products(),
    *without_products(),
    *mixture_of_experts(),
    *sampling(),
    *scans(),
]
BY_NAME = {workload.name: workload for workload in WORKLOADS}
