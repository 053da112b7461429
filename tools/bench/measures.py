"""What can be measured of a workload with no GPU: its machine code, its counts and its time.

The simulator reads its settings once, so each measurement needs a process of its own.
"""

import ctypes
import functools
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import clock
import compiling
import parallel
import sass
from workloads import Workload

Counts = dict[str, int]


@dataclass
class Measurement:
    workload: Workload
    target: str
    options: str = "--assume-aligned --plans 1"

    @property
    def flags(self) -> str:
        return f"--target {self.target} {self.options}"

    @property
    def key(self) -> str:
        """Equal for two measurements that must give the same."""
        return repr(self)

    def take(self, tilec: Path) -> Any:
        raise NotImplementedError


class MachineCode(Measurement):
    """What ptxas makes of the first plan's entry for aligned tensors, whatever their sizes."""

    @property
    def key(self) -> str:
        return f"code of {self.workload.source} {self.flags}"

    def take(self, tilec: Path) -> sass.Code:
        plan = compiling.compile_plan(tilec, f"{self.workload.source} {self.flags}")
        fastest = plan["kernels"][0]["entries"][0]["name"]
        return sass.measure(compiling.only_entry(plan["ptx"], fastest), asks_both=False)


class PredictedTime(Measurement):
    """In seconds. ptxas is not asked about registers, so that every machine gets one answer."""

    def take(self, tilec: Path) -> float:
        os.environ["TILEC_PTXAS"] = os.devnull
        with clock.simulator(tilec, self.target) as device:
            call = compiling.describe(device, tilec, self.workload, self.flags)
            return clock.predict(device, call)


class SimulatedCounts(Measurement):
    """The simulator's statistics of one launch, on random numbers."""

    def take(self, tilec: Path) -> Counts:
        os.environ.update(TILEC_SIM_STATS="quiet", TILEC_SIM_TIME="0", TILEC_SIM_TIME_ONLY="0")
        with clock.simulator(tilec, self.target) as device:
            call = compiling.describe(device, tilec, self.workload, self.flags)
            with device.place(call, most_random_bytes=1 << 30) as addresses:
                device.bind(call, addresses)()
                device.call("cuCtxSynchronize")
            counts: Counts = {}
            name, count = ctypes.c_char_p(), ctypes.c_uint64()
            answers = ctypes.byref(name), ctypes.byref(count)
            while not device.library.tilecSimGetStatistic(len(counts), *answers):
                counts[(name.value or b"").decode()] = count.value
            return counts


def take_all(tilec: Path, wanted: list[Measurement], jobs: int) -> dict[str, Any]:
    """The results by key, with a RuntimeError in the place of one that could not be had."""

    def take(measurement: Measurement) -> Any:
        try:
            return measurement.take(tilec)
        except compiling.Refusal as refusal:
            raise RuntimeError(f"refused: {refusal}") from None

    distinct = {each.key: each for each in wanted}
    compiling.compile_shared(
        tilec, [f"{each.workload.source} {each.flags}" for each in distinct.values()]
    )
    tasks = [functools.partial(take, each) for each in distinct.values()]
    return dict(zip(distinct, parallel.run_all(tasks, jobs), strict=True))
