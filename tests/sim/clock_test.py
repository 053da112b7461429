"""The clock's mechanisms, each on a small kernel whose cycles follow from the A100's figures."""

import ctypes as c
import re
import unittest

import numpy as np
from cuda_client import captured_stderr, status_of
from timing_test import LAUNCH_FAILED, TIME_ONLY, allocate, seconds_of, simulated

import harness

MEGAHERTZ, SMS, DRAM_BYTES_PER_SECOND = 1410, 108, 2040e9 * 0.87
ARITHMETIC, SHARED, L2, DRAM = 4, 29, 206, 550  # Latencies.
WRITE_CONFLICT = 0.66  # Of the H100.
HEAD = """.version 8.0
.target {target}
.address_size 64
.visible .entry kernel(.param .u64 words) {{
.shared .align 1024 .b8 room[{shared}];
.reg .b32 r<16>, thread, block, left, place; .reg .f32 f<16>; .reg .b64 base, at; .reg .pred p, q;
ld.param.u64 base, [words]; mov.u32 thread, %tid.x; mov.u32 block, %ctaid.x; mov.u32 place, room;
{body}
}}"""
KEEP = "".join(f"st.global.f32 [base+64], f{i};" for i in range(8))


def predict(body, grid=1, block=32, words=(0,), size=4096, target="sm_80", shared=16384, **more):
    """Returns the cycles, and the report."""
    settings = TIME_ONLY | {"TILEC_SIM_TIME": "1"} | more
    with simulated(target, **settings) as gpu, captured_stderr() as captured:
        function = gpu.function(gpu.load(HEAD.format(target=target, shared=shared, body=body)))
        address, values = allocate(gpu, size), np.array(words, np.uint32)
        gpu.call("cuMemcpyHtoD_v2", address, values.ctypes, c.c_size_t(values.nbytes))
        seconds = seconds_of(gpu, lambda: gpu.launch(function, [address], grid, block))
    megahertz = int(re.search(r"(\d+) MHz", captured.text)[1])
    return seconds * megahertz * 1e6, captured.text


def cycles_of(body, **launch):
    return predict(body, **launch)[0]


def each(step, start="", **launch):
    """The cycles that one more of these steps adds."""
    few, many = (cycles_of(start + step * count + KEEP, **launch) for count in (100, 300))
    return (many - few) / 200


def loop(count, body):
    return f"""mov.u32 left, {count}; {{ again: {body}
        sub.s32 left, left, 1; setp.gt.s32 p, left, 0; @p bra again; }}"""


def eight(template):
    return "".join(template.format(i=i) for i in range(8))


class Near(unittest.TestCase):
    def assertNear(self, found, expected, share=0.03):
        self.assertAlmostEqual(found, expected, delta=share * expected + 0.01)


class Issue(Near):
    def test_a_chain_takes_its_latency_and_warps_hide_it(self):
        step = "add.rn.f32 f0, f0, f9;"
        self.assertNear(each(step), ARITHMETIC)
        self.assertNear(each(step, block=128), ARITHMETIC)  # One for each scheduler.
        self.assertNear(each(step, block=1024), 32 * 32 / 64)

    def test_each_unit_has_its_rate(self):
        for step, lanes in [
            ("add.rn.f32 f{i}, f{i}, f9;", 64),
            ("ex2.approx.ftz.f32 f{i}, f{i};", 16),
        ]:
            self.assertNear(each(eight(step), block=512), 8 * 512 / lanes)

    def test_different_units_work_at_once(self):
        step = eight("ex2.approx.ftz.f32 f{i}, f{i}; add.rn.f32 f{i}, f{i}, f9;")
        self.assertNear(each(step, block=512), 8 * 512 / 16)

    def test_products_take_the_tensor_cores_time(self):
        step = """mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {f0, f1, f2, f3},
            {r0, r1, r2, r3}, {r4, r5}, {f0, f1, f2, f3};"""
        self.assertNear(each(step), 24.6)
        self.assertNear(each(step, block=1024), 32 * 16 * 8 * 16 / 1024)

    def test_what_ptxas_removes_is_free(self):
        moves = "mov.f32 f8, f0; add.rn.f32 f10, f8, f9; mov.f32 f0, f10;"
        self.assertNear(each(moves), ARITHMETIC)
        self.assertNear(each("sin.approx.f32 f11, f0;"), 0)
        fused = "".join(f"mul.f32 t{i}, f0, f9; add.f32 f0, t{i}, f9;" for i in range(2))
        self.assertNear(each(f"{{ .reg .f32 t<2>; {fused} }}"), 2 * ARITHMETIC)

    def test_lanes_that_branch_apart_take_turns_and_meet_again(self):
        work = "add.rn.f32 f0, f0, f9;" * 50
        fork = f"{{ @q bra other; {work} bra done; other: {work} done: {work} }}"
        times = [
            cycles_of(f"setp.lt.u32 q, thread, {lanes};" + loop(100, fork) + KEEP)
            for lanes in (32, 16)
        ]
        self.assertNear(times[1] - times[0], 100 * 50 * ARITHMETIC, 0.1)


class Memory(Near):
    def test_bank_conflicts(self):
        for stride, wavefronts in [(0, 1), (4, 1), (8, 2), (128, 32), (132, 1)]:
            start = f"and.b32 r0, thread, 31; mad.lo.u32 r0, r0, {stride}, place;"
            found = each("st.volatile.shared.f32 [r0], f0;", start, block=256)
            self.assertNear(found, 8 * wavefronts)

    def test_a_chain_of_loads_takes_the_latency_of_where_they_hit(self):
        def chase(load, stride):
            step = f"{load} r0, [at]; add.u32 r0, r0, {stride}; cvt.u64.u32 base, r0;"
            step += "add.u64 at, at, base;"
            start = "mov.u64 at, base;"
            few, many = (
                cycles_of(start + loop(count, step) + "st.global.u32 [at], r0;", size=1 << 20)
                for count in (100, 300)
            )
            return (many - few) / 200

        l1 = chase("ld.global.u32", 0)
        self.assertLess(l1, 70)
        self.assertNear(chase("ld.global.cg.u32", 0) - l1, L2 - 33, 0.1)
        self.assertNear(chase("ld.global.u32", 256) - l1, DRAM - 33, 0.1)

    def test_loads_that_need_not_wait_for_each_other_do_not(self):
        loads = "".join(
            f"ld.global.f32 f{i + 1}, [base+{256 * i}]; add.rn.f32 f0, f0, f{i + 1};"
            for i in range(8)
        )
        one = "ld.global.f32 f1, [base]; add.rn.f32 f0, f0, f1;"
        self.assertLess(cycles_of(loads + KEEP) - cycles_of(one + KEEP), DRAM / 4)

    def test_an_atomic_holds_its_warp_only_if_its_result_is_used(self):
        start, step = "mov.u64 at, base;", "add.u64 at, at, 256;"
        unused = each(step + "red.global.add.f32 [at], f0;", start, block=1, size=1 << 20)
        used = each(step + "atom.global.add.f32 f0, [at], f0;", start, block=1, size=1 << 20)
        self.assertLess(unused, 20)
        self.assertNear(used, DRAM)

    def stream(self, blocks_apart, grid=4320):
        """Each block reads 64 KiB, which those `blocks_apart` from it read too."""
        start = f"""rem.u32 r0, block, {blocks_apart}; mul.wide.u32 at, r0, 65536;
            add.u64 at, at, base; mad.wide.u32 at, thread, 16, at;"""
        body = "".join(
            f"ld.global.cg.v4.f32 {{f4, f5, f6, f7}}, [at+{4096 * i}]; add.rn.f32 f0, f0, f4;"
            for i in range(16)
        )
        end = "setp.eq.u32 p, thread, 999; @p st.global.f32 [base], f0;"
        cycles, report = predict(start + body + end, grid, 256, size=grid << 16)
        return (grid << 16) / (cycles / MEGAHERTZ / 1e6), report

    def test_dram_bounds_what_l2_cannot_keep(self):
        for blocks_apart in (4320, 1440):
            rate, report = self.stream(blocks_apart)
            self.assertNear(rate, DRAM_BYTES_PER_SECOND, 0.05)
            self.assertIn("Bound by DRAM", report)

    def test_blocks_share_what_l2_keeps(self):
        rate, report = self.stream(64)
        self.assertNear(rate, 3844 * MEGAHERTZ * 1e6, 0.1)
        self.assertIn("Bound by L2", report)

    def test_copies_overlap_until_they_are_awaited(self):
        def copy(kept):
            step = f"""cp.async.cg.shared.global [place], [at], 16; cp.async.commit_group;
                add.u64 at, at, 256; cp.async.wait_group {kept};"""
            return each(step, "mov.u64 at, base;", block=1, size=1 << 20)

        self.assertNear(copy(0), DRAM, 0.05)
        self.assertNear(copy(3), DRAM / 4, 0.05)


class Blocks(Near):
    WORK = loop(2000, "add.rn.f32 f0, f0, f9;" * 10) + KEEP

    def test_waves_follow_from_the_blocks_that_an_sm_holds(self):
        def waves(grid):  # Three blocks of this size fit an SM.
            return cycles_of(self.WORK, grid=grid, shared=49152) / cycles_of(self.WORK)

        self.assertNear(waves(3 * SMS), 1)
        self.assertNear(waves(3 * SMS + 1), 2, 0.05)

    def test_a_lone_block_leaves_sms_idle(self):
        self.assertIn("Bound by idle SMs", predict(self.WORK)[1])
        self.assertIn("Bound by the launch", predict("ret;")[1])

    def test_a_barrier_waits_for_the_slowest_warp(self):
        def turn(name, warp):
            skip = f"shr.u32 r0, thread, 5; setp.ne.u32 q, r0, {warp}; @q bra {name};"
            return f"{skip} {loop(500, 'add.rn.f32 f0, f0, f9;' * 10)} {name}:"

        apart = cycles_of(turn("a", 0) + turn("b", 1) + KEEP, block=64)
        cycles, report = predict(turn("a", 0) + "bar.sync 0;" + turn("b", 1) + KEEP, block=64)
        self.assertNear(cycles - apart, 500 * 10 * ARITHMETIC, 0.3)
        self.assertRegex(report, r"% for other warps .*bar.sync")

    def test_the_longest_of_uneven_blocks_is_found(self):
        counts = [10] * 1000
        start = "mad.wide.u32 at, block, 4, base; ld.global.u32 r1, [at+128];"
        body = start + loop("r1", "add.rn.f32 f0, f0, f9;" * 10) + KEEP
        alone = cycles_of(body, words=[0] * 32 + [20000])
        counts[617] = 20000
        found = cycles_of(body, grid=1000, words=[0] * 32 + counts, size=8192)
        self.assertNear(found, alone)

    def test_a_count_may_come_through_shared_memory(self):
        start = """setp.eq.u32 q, thread, 40; @q ld.global.u32 r1, [base];
            @q st.shared.u32 [place], r1; bar.sync 0; ld.shared.u32 r2, [place];"""
        body = start + loop("r2", "add.rn.f32 f0, f0, f9;" * 50) + KEEP
        few, many = (cycles_of(body, block=64, words=[count]) for count in (100, 300))
        self.assertNear(many - few, 200 * 50 * ARITHMETIC, 0.1)

    def test_blocks_that_take_work_from_a_counter_share_it(self):
        body = f"""next: atom.global.add.u32 r1, [base], 1; setp.ge.u32 q, r1, 64; @q bra end;
            {loop(200, "add.rn.f32 f0, f0, f9;" * 10)} bra next; end: {KEEP}"""
        self.assertNear(cycles_of(body, block=1) / cycles_of(body, grid=8, block=1), 8, 0.1)

    def test_blocks_wait_for_each_other_through_flags(self):
        body = f"""mad.wide.u32 at, block, 4, base;
            wait: atom.global.cas.b32 r1, [at+128], 1, 1; setp.ne.u32 q, r1, 1; @q bra wait;
            {self.WORK} atom.global.exch.b32 r2, [at+132], 1;"""
        one, four = (cycles_of(body, grid=n, block=1, words=[0] * 32 + [1]) for n in (1, 4))
        self.assertNear(four / one, 4, 0.05)

    def test_a_count_may_be_stored_and_loaded_again(self):
        def count(turns):
            return cycles_of(
                f"""mov.u32 r1, {turns}; st.global.u32 [base], r1; ld.global.u32 r2, [base];"""
                + loop("r2", "add.rn.f32 f0, f0, f9;" * 50)
                + KEEP,
                block=1,
            )

        self.assertNear(count(300) - count(100), 200 * 50 * ARITHMETIC, 0.1)

    def test_a_warp_whose_data_makes_it_long_is_found(self):
        start = """shr.u32 r0, thread, 5; mad.lo.u32 r0, block, 4, r0;
            mad.wide.u32 at, r0, 4, base; ld.global.u32 r1, [at+128];"""
        body = start + loop("r1", "add.rn.f32 f0, f0, f9;" * 10) + KEEP
        counts = [0] * 32 + [200] * 4000
        counts[32 + 4 * 617 + 2] = 100000
        found = cycles_of(body, grid=1000, block=128, words=counts, size=1 << 16)
        self.assertNear(found, cycles_of(body, words=[0] * 32 + [100000]), 0.1)

    def test_a_sample_of_a_huge_grid_has_odd_blocks_and_even(self):
        def half(parity):
            start = f"and.b32 r0, block, 1; setp.eq.u32 q, r0, {parity}; @q ret;"
            work = loop(100, "add.rn.f32 f0, f0, f9;" * 10)
            return cycles_of(start + work + KEEP, grid=1 << 19, block=128)

        self.assertNear(half(0), half(1), 0.1)

    def test_lanes_that_wait_for_each_other_are_no_deadlock(self):
        lock = """take: atom.global.cas.b32 r0, [base], 0, 1; setp.ne.u32 p, r0, 0; @p bra take;
            atom.global.exch.b32 r1, [base], 0;"""
        self.assertGreater(cycles_of(lock) - cycles_of(lock, block=1), 31 * L2)
        halves = """and.b32 r0, thread, 1; setp.eq.u32 q, r0, 0; @q bra other;
            barrier.sync 1, 64; ret; other: barrier.sync 1, 64;"""
        self.assertIn("Bound by the launch", predict(halves, block=64)[1])

    def test_lanes_that_retry_an_atomic_arrive_once_at_each_barrier(self):
        increment = """mov.u32 r0, 0; setp.ge.u32 q, thread, 32; @q bra done;
            retry: add.u32 r1, r0, 1; atom.global.cas.b32 r1, [base], r0, r1;
            setp.ne.u32 p, r1, r0; mov.u32 r0, r1; @p bra retry;
            done: bar.sync 1, 64; bar.sync 1, 64;"""
        self.assertGreater(cycles_of(increment, block=64), 31 * L2)

    def test_a_prediction_changes_no_memory(self):
        body = "next: atom.global.add.u32 r1, [base], 1; setp.lt.u32 q, r1, 9; @q bra next;"
        with simulated(**TIME_ONLY) as gpu:
            function = gpu.function(gpu.load(HEAD.format(target="sm_80", shared=4, body=body)))
            counter = gpu.upload(np.array([3], np.uint32))
            gpu.launch(function, [counter])
            self.assertEqual(gpu.download(counter, 1, np.uint32)[0], 3)

    def test_a_deadlock_is_an_error_with_its_place(self):
        with simulated(**TIME_ONLY) as gpu, captured_stderr() as captured:
            ptx = HEAD.format(target="sm_80", shared=4, body="bar.sync 1, 64;")
            function = gpu.function(gpu.load(ptx))
            self.assertEqual(status_of(gpu.launch, function, [c.c_uint64()]), LAUNCH_FAILED)
        self.assertRegex(captured.text, "wait for each other for ever .*line 8 of the PTX")


class Hopper(Near):
    PRODUCT = """wgmma.mma_async.sync.aligned.m64n{n}k16.f32.f16.f16 {{{sums}}}, at, at,
        1, 1, 1, 0, 0;"""

    def product(self, n):
        return self.PRODUCT.format(n=n, sums=", ".join(f"s{i}" for i in range(n // 2)))

    def each(self, step, **launch):
        return each(step, ".reg .f32 s<128>;", target="sm_90a", block=128, **launch)

    def test_wide_products_are_bound_by_tensor_cores_and_narrow_by_their_operands(self):
        self.assertNear(self.each(self.product(256)), 64 * 256 * 16 / 2048)
        self.assertNear(self.each(self.product(16)), (64 + 16) * 16 * 2 / 128)

    def test_arithmetic_overlaps_products_until_they_are_awaited(self):
        start = self.product(256) * 2 + "wgmma.commit_group.sync.aligned;"
        work, wait = "add.rn.f32 f0, f0, f9;" * 50, "wgmma.wait_group.sync.aligned 0;"
        saved = self.each(start + wait + work) - self.each(start + work + wait)
        self.assertNear(saved, 50 * (ARITHMETIC - WRITE_CONFLICT), 0.05)

    def test_arithmetic_slows_the_products_that_it_overlaps(self):
        loss = self.each(self.product(256) + eight("add.rn.f32 f{i}, f{i}, f9;") * 4) - 128
        self.assertNear(loss, 32 * WRITE_CONFLICT)

    def test_a_wait_that_no_loop_repeats_may_fail(self):
        body = f"""mbarrier.init.shared.b64 [place], 1;
            mbarrier.test_wait.parity.shared.b64 q, [place], 0; @q ret; {Blocks.WORK}"""
        self.assertGreater(cycles_of(body, target="sm_90a", block=1), 20000 * ARITHMETIC)

    def test_an_mbarrier_opens_when_its_bytes_have_come(self):
        def copy(size):
            step = f"""mbarrier.arrive.expect_tx.shared.b64 _, [place], {size};
                cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [place+1024],
                    [base], {size}, [place];
                {{ wait: mbarrier.try_wait.parity.shared.b64 p, [place], r1; @!p bra wait; }}
                xor.b32 r1, r1, 1;"""
            start = "mbarrier.init.shared.b64 [place], 1; mov.u32 r1, 0;"
            return each(step, start, target="sm_90a", block=1)

        self.assertNear(copy(16), 284 + 3 + 45, 0.05)
        self.assertNear(copy(8208) - copy(16), 8192 / 108, 0.05)

    def test_stores_leave_an_sm_at_half_the_rate_of_its_port(self):
        start, step = "mad.wide.u32 at, thread, 4, base;", "st.volatile.global.u32 [at], thread;"
        self.assertNear(each(step, start, target="sm_90a", block=256), 256 * 4 / 32)

    def test_fences_hold_their_warps(self):
        self.assertNear(self.each("fence.proxy.async;"), 36)
        barrier = "barrier.cluster.arrive{}; barrier.cluster.wait;"
        self.assertNear(self.each(barrier.format("")) - self.each(barrier.format(".relaxed")), 671)

    def test_an_sm_starts_blocks_one_after_another(self):
        few, many = (cycles_of("ret;", grid=132 * n, target="sm_90a", shared=4) for n in (2, 10))
        self.assertNear(many - few, 8 * 155)

    def test_any_product_lowers_the_clock(self):
        for body, megahertz in [(Blocks.WORK, 1980), (self.product(16), 1830)]:
            report = predict(".reg .f32 s<8>;" + body, target="sm_90a", block=128)[1]
            self.assertIn(f"at {megahertz} MHz", report)


if __name__ == "__main__":
    harness.main()
