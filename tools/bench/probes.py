"""Small kernels that time the latencies of isa/targets/, each by a chain of dependent steps.

A probe is launched with a short chain and with a long one. The difference between their times is
that of the added steps, and the model can predict both launches as they are.
"""

import struct
from dataclasses import dataclass
from string import Template

from calls import Buffer, Call, Json

UNROLLED = 32  # The steps in a turn of the loop.
LENGTHS = (1, 3)

# The values start from a loaded zero, so that ptxas can work nothing out, and all end in a store.
KERNEL = Template("""\
.version $version
.target $target
.address_size 64

.visible .entry probe(.param .u64 data, .param .u32 turns$more_parameters)
$directives
{
  .shared .align 128 .b8 tile[4096];
  .shared .align 8 .b64 phases;
  .reg .pred %more, %ready, %first;
  .reg .b32 %turn, %thread, %zero, %word, %tile, %phases, %own;
  .reg .b64 %start, %pointer, %wide, %other;
  .reg .f32 %x, %y, %sum<4>;
  .reg .f64 %double;

  ld.param.u32 %turn, [turns];
  ld.param.u64 %start, [data];
  cvta.to.global.u64 %start, %start;
  mov.b64 %pointer, %start;
  ld.global.u32 %zero, [%start];
  mov.u32 %thread, %tid.x;
  setp.eq.u32 %first, %thread, 0;
  mov.u32 %tile, tile;
  mov.u32 %phases, phases;
  mad.lo.u32 %own, %thread, 16, %tile;
  mul.lo.u32 %word, %zero, %thread;
  mov.b32 %x, %word;
  mov.b32 %y, %zero;
$before
AGAIN:
  .pragma "nounroll";
$steps
$each_turn
  sub.u32 %turn, %turn, 1;
  setp.ne.u32 %more, %turn, 0;
  @%more bra AGAIN;
$after
  mov.b32 %zero, %x;
  xor.b32 %word, %word, %zero;
  mov.u32 %turn, %ctaid.x;
  mov.u32 %zero, %ntid.x;
  mad.lo.u32 %thread, %turn, %zero, %thread;
  mad.wide.u32 %start, %thread, 4, %start;
  st.global.u32 [%start+128], %word;
  ret;
}
""")
EMPTY = ".version 6.0\n.target sm_50\n.address_size 64\n\n.visible .entry probe()\n{\n  ret;\n}\n"

CLUSTER_BARRIER = "barrier.cluster.arrive; barrier.cluster.wait;"
SUMS = "{%sum0, %sum1, %sum2, %sum3}"
CLEAR_SUMS = " ".join(f"mov.b32 %sum{i}, %y;" for i in range(4))
KEEP_SUMS = " ".join(f"add.f32 %x, %x, %sum{i};" for i in range(4))
WAIT = (
    "WAIT_$index: mbarrier.try_wait.parity.shared.b64 %ready, [%phases], $parity;"
    " @!%ready bra WAIT_$index;"
)
TENSOR_MAP = {"extents": [64, 8], "strides": [128], "box": [64, 1], "data_type": 1, "swizzle": 0}


@dataclass(frozen=True)
class Probe:
    name: str
    step: str  # May use $index, its $parity, and $offset, which is the index times the stride.
    before: str = ""
    after: str = ""
    target: str = "sm_61"
    threads: int = 32
    blocks: int = 1  # They form one cluster.
    turns: int = 128  # Of the short chain.
    unrolled: int = UNROLLED
    stride: int = 0
    moves_on: bool = False  # Each turn reads new addresses.

    def call(self, turns: int) -> Call:
        has_map = "cp.async.bulk.tensor" in self.step
        steps = (
            Template(self.step).substitute(index=i, parity=i % 2, offset=i * self.stride)
            for i in range(self.unrolled)
        )
        span = self.unrolled * self.stride
        ptx = KERNEL.substitute(
            version="8.0" if self.target.startswith("sm_90") else "7.0",
            target=self.target,
            more_parameters=", .param .align 64 .b8 map[128]" if has_map else "",
            directives=f".reqnctapercluster {self.blocks}, 1, 1" if self.blocks > 1 else "",
            before=lines(self.before),
            steps=lines(" ".join(steps)),
            each_turn=lines(f"add.u64 %pointer, %pointer, {span};" if self.moves_on else ""),
            after=lines(self.after),
        )
        parameters: list[Json] = [{"buffer": "data"}, {"bytes": struct.pack("<I", turns).hex()}]
        buffers = {"data": Buffer(max(span * (turns if self.moves_on else 1), 4096))}
        if has_map:
            parameters.append({"buffer": "rows", "map": TENSOR_MAP})
            buffers["rows"] = Buffer(1024)
        return Call(ptx, "probe", [self.blocks, 1, 1], self.threads, 0, buffers, parameters)


def lines(statements: str) -> str:
    return "\n".join(f"  {each.strip()};" for each in statements.split(";") if each.strip())


def chase(name: str, cache: str, turns: int, moves_on: bool = False) -> Probe:
    """Each address is the last one plus the zero that it held."""
    step = f"ld.global.{cache}.u64 %wide, [%pointer+$offset]; add.u64 %pointer, %pointer, %wide;"
    after = "cvt.u32.u64 %word, %wide;"
    return Probe(name, step, after=after, threads=1, turns=turns, stride=256, moves_on=moves_on)


ARITHMETIC = Probe("arithmetic", "fma.rn.f32 %x, %x, %y, %y;")
PROBES = [
    ARITHMETIC,
    Probe("integer multiply", "mad.lo.u32 %word, %word, %word, %zero;"),
    Probe("f16", "fma.rn.f16x2 %word, %word, %zero, %zero;"),
    Probe(
        "f64",
        "fma.rn.f64 %double, %double, %double, %double;",
        before="cvt.f64.f32 %double, %x;",
        after="cvt.rn.f32.f64 %x, %double;",
    ),
    Probe("special", "ex2.approx.ftz.f32 %x, %x;"),
    Probe("shuffle", "shfl.sync.bfly.b32 %word, %word, 1, 31, -1;"),
    Probe("branch", ARITHMETIC.step, turns=4096, unrolled=1),
    Probe(
        "shared",
        "ld.volatile.shared.u32 %word, [%word];",
        before="st.shared.u32 [%tile], %tile; add.u32 %word, %tile, %zero;",
        threads=1,
    ),
    Probe(
        "remote shared",
        "ld.volatile.shared::cluster.u32 %word, [%word];",
        before="mov.u32 %own, %cluster_ctarank; mapa.shared::cluster.u32 %word, %tile, %own;"
        " st.shared.u32 [%tile], %word; xor.b32 %own, %own, 1;"
        " mapa.shared::cluster.u32 %word, %tile, %own;" + CLUSTER_BARRIER,
        after=CLUSTER_BARRIER,
        target="sm_90",
        threads=1,
        blocks=2,
        turns=32,
    ),
    chase("L1", "ca", 128),
    chase("L2", "cg", 32),
    chase("DRAM", "cg", 32, moves_on=True),
    Probe(
        "cp.async",
        "cp.async.cg.shared.global [%tile], [%pointer+$offset], 16; cp.async.wait_all;",
        target="sm_80",
        threads=1,
        turns=32,
        stride=256,
    ),
    Probe(
        "TMA",
        "mbarrier.arrive.expect_tx.shared.b64 _, [%phases], 128;"
        " cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
        " [%tile], [%other, {%zero, %zero}], [%phases];" + WAIT,
        before="mov.u64 %other, map; cvta.param.u64 %other, %other;"
        " mbarrier.init.shared.b64 [%phases], 1; fence.proxy.async;",
        target="sm_90",
        threads=1,
        turns=16,
    ),
    Probe(
        "mma",
        f"mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {SUMS},"
        f" {{%word, %word, %word, %word}}, {{%word, %word}}, {SUMS};",
        before=CLEAR_SUMS,
        after=KEEP_SUMS,
        target="sm_80",
    ),
    Probe(
        "wgmma",
        "wgmma.fence.sync.aligned;"
        f" wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {SUMS}, %other, %other, 1, 1, 1, 0, 0;"
        " wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;",
        # The descriptor has no swizzle, and strides of 128 and 256 bytes.
        before="st.shared.v4.b32 [%own], {%zero, %zero, %zero, %zero}; fence.proxy.async;"
        " bar.sync 0; bfe.u32 %own, %tile, 4, 14; cvt.u64.u32 %other, %own;"
        " or.b64 %other, %other, 0x1000080000;" + CLEAR_SUMS,
        after=KEEP_SUMS,
        target="sm_90a",
        threads=128,
        turns=32,
    ),
    Probe("barrier", "bar.sync 0;" + ARITHMETIC.step, threads=128),
    Probe("cluster barrier", CLUSTER_BARRIER, target="sm_90", blocks=2, turns=16),
    Probe(
        "mbarrier",
        "mbarrier.arrive.shared.b64 _, [%phases];" + WAIT,
        before="@%first mbarrier.init.shared.b64 [%phases], 64; bar.sync 0;",
        target="sm_90",
        threads=64,
        turns=32,
    ),
]


def empty(blocks: int, shared_bytes: int = 0) -> Call:
    return Call(EMPTY, "probe", [blocks, 1, 1], 128, shared_bytes, {}, [])


def chains(probe: Probe) -> dict[int, Call]:
    """The calls of a probe, by their steps."""
    return {n * probe.turns * probe.unrolled: probe.call(n * probe.turns) for n in LENGTHS}


def waves(multiprocessors: int, most_shared_bytes: int) -> dict[int, Call]:
    """Blocks that do nothing, and so large that each waits for the one before it on its SM."""
    return {16 * n: empty(16 * n * multiprocessors, most_shared_bytes) for n in LENGTHS}
