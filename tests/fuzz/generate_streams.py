"""The parts of a loop that walks along an axis in tiles: its bounds, loads, masks and factors.

The axis is the stream, and a tile of it has the extent B. Its ends, and the places where a mask
cuts it, are known only at run time, and may lie before, in or past the iterations.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from generate_kernel import Generator
from generate_slices import FLOATS, NO_ARITHMETIC, USUAL_FLOATS, Index, Shape, Value
from generate_values import LARGEST_OPERAND
from kernel_text import Statement

# The types in which weights are stored, and the largest of each.
STORED = {"u4": 15, "i4": 8, "i8": 128, "u8": 255, "e4m3": 3, "e5m2": 3, "f32": 3}
OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}
MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


@dataclass
class Stream:
    index: Index  # The loop's.
    position: str  # Where an iteration's tile starts.
    end: str
    limits: float  # The share of its slices that have a `limit`.
    outer_block: list[Statement]
    outer_values: list[Value]


class StreamGenerator(Generator):
    stream: Stream | None = None

    def scalar(self, text: str) -> str:
        """Names an i32, which no other part of the generator will take for an operand."""
        name = self.new_name("n")
        self.block.append(Statement(f"let {name} = {text}", [f"let {name} = 1"]))
        return name

    def place(self, near: int) -> str:
        """A position from 0 to about `near`, from a dimension or from memory."""
        if self.chance(0.6):
            name = self.new_name("K")
            self.kernel.sizes[name] = near
            return name
        self.kernel.parameters["positions"] = "positions: i32[9]"
        word = f"positions[g + {self.random.randint(0, 4)}]"
        return self.scalar(f"max({near} - ({word} & 3) * {self.random.choice([1, 7, 16, 40])}, 0)")

    def stream_bounds(self, index: Index, trips: int) -> tuple[str, str, str]:
        """The loop's range, the position of an iteration, and the stream's end."""
        tile, k = self.extents["B"], index.text
        length = max(trips * tile - self.random.choice([0, 0, 1, 8, tile - 1]), 0)
        roll = self.random.random()
        if roll < 0.15:
            return f"0 .. {trips}", f"{k}*B", self.place(length)
        if roll < 0.4:  # One sequence among several that are packed end to end.
            start = self.place(self.random.choice([0, 5, 16]))
            end = self.scalar(f"{start} + {self.place(length)}")
            return f"0 .. cdiv({end} - {start}, B)", f"{start} + {k}*B", end
        end = self.place(length)
        if roll < 0.5:
            return f"0 .. cdiv({end}, B)", f"(cdiv({end}, B) - 1 - {k})*B", end
        first = self.random.choice(["0"] * 4 + ["1", "g % 3", "max(g*A - 40, 0) / B"])
        last = self.random.choice([end] * 3 + [f"min({end}, (g + 1)*A)"])
        return f"{first} .. cdiv({last}, B)", f"{k}*B", end

    @contextmanager
    def streaming(self) -> Iterator[None]:
        trips = self.random.choice([0, 1, 1, 2, 2, 3, 3, 4, 5, 6])
        index = Index(self.new_name("k"), max(trips - 1, 0))
        bounds, position, end = self.stream_bounds(index, trips)
        statement = Statement(f"for {index.text} in {bounds}", [f"for {index.text} in 0 .. 2"])
        limits = self.random.choice([0, 0, 0.5, 1])
        self.stream = Stream(index, position, end, limits, self.block, list(self.values))
        self.loops.append(index)
        with self.inside(statement):
            yield
        self.loops.pop()
        self.stream = None
        self.block.append(statement)

    def current(self) -> Stream:
        assert self.stream
        return self.stream

    @contextmanager
    def before_loop(self) -> Iterator[None]:
        stream, inner = self.current(), (self.block, self.values, self.loops)
        self.block, self.values = stream.outer_block, list(stream.outer_values)
        self.loops = self.loops[: self.loops.index(stream.index)]
        yield
        self.block, self.values, self.loops = inner

    def range(self, extent: str, step: Index | None) -> tuple[str, int]:
        if not self.stream or step is not self.stream.index or extent != "B":
            return super().range(extent, step)
        start, reach = self.stream.position, (step.most + 1) * self.extents["B"]
        if self.chance(0.1):  # A table of pages.
            self.kernel.parameters["positions"] = "positions: i32[9]"
            start, reach = f"(positions[{step.text}] & 3)*B", 4 * self.extents["B"]
        limit = f" limit {self.stream.end}" if self.chance(self.stream.limits) else ""
        return f"{start} +: B{limit}", reach

    def steps(self, shape: Shape) -> tuple[Index | None, Index | None]:
        """Has a slice follow the loop: along the stream if it has that axis."""
        index = self.current().index
        is_down = shape[0] == "B" or (shape[1] != "B" and shape[0] != "1")
        return (index, None) if is_down else (None, index)

    def small_load(self, element: str, shape: Shape) -> Value:
        """A scale or a bias for a tile of this shape: a row, a column or a scalar."""
        index, roll = self.current().index, self.random.random()
        extent = shape[roll < 0.5]
        name, group = self.new_name("x"), self.random.choice(["", "", " / 2"])
        like = Value("", element, (), STORED.get(element, 3), is_whole=False)
        if roll > 0.8:
            self.kernel.parameters[name] = f"{name}: {element}[G, {index.most + 1}]"
            return self.let(f"{name}[g, {index.text}{group}]", like)
        columns, reach = self.range(extent, index if extent == "B" else None)
        width = self.dimension(reach, True)
        self.kernel.parameters[name] = f"{name}: {element}[{index.most + 1}, {width}]"
        text = f"{name}[{'0' if extent == 'B' else index.text + group}, {columns}]"
        if roll < 0.5:
            return self.let(text, replace(like, shape=("1", extent)))
        return self.let(f"transpose({text})", replace(like, shape=(extent, "1")))

    def rounded(self, text: str, like: Value, bound: float) -> Value:
        """The result of arithmetic that may round."""
        return self.let(text, Value("", like.element, like.shape, bound, False, False), like)

    def dequantized(self, shape: Shape) -> Value:
        """A factor that is stored in another type, with a scale and a zero point or without."""
        stored = self.random.choice(list(STORED))
        working = self.favourite if self.favourite in USUAL_FLOATS and self.chance(0.8) else "f32"
        is_turned = self.chance(0.3)
        shape = shape[::-1] if is_turned else shape
        raw = self.load(stored, shape, self.steps(shape))
        x = self.let(f"{working}({raw.name})", Value("", working, shape, STORED[stored]))
        if stored not in FLOATS and self.chance(0.6):
            zero = f"{working}({self.small_load(stored, shape).name})" if self.chance(0.7) else "8"
            x = self.rounded(f"{x.name} - {zero}", x, 2 * x.bound + 8)
        if self.chance(0.7):
            x = self.rounded(f"{x.name} * {self.small_load(working, shape).name}", x, 3 * x.bound)
        if self.chance(0.15):
            x = self.rounded(f"{x.name} + {self.small_load(working, shape).name}", x, x.bound + 3)
        x.is_stable = x.is_whole = False
        if is_turned:
            x = self.picked(f"transpose({x.name})", working, shape[::-1], x)
        return x if working == self.favourite else self.converted(x, self.favourite)

    def streamed_factor(self, shape: Shape, conversions: float) -> Value:
        """A factor that changes with each iteration. `conversions` is the share that are cast."""
        known = [x for x in self.values if (x.element, x.shape) == (self.favourite, shape[::-1])]
        if known and self.chance(0.25):  # One tile in two products, as backward passes have it.
            x = self.tamed(self.read(self.random.choice(known)), LARGEST_OPERAND)
            return self.picked(f"transpose({x.name})", x.element, shape, x)
        if self.favourite in FLOATS and self.chance(conversions):
            return self.dequantized(shape)
        x = self.load(self.favourite, shape, self.steps(shape))
        if "B" in shape and self.chance(0.1):
            return self.picked(f"where({self.mask(shape)}, {x.name}, 0)", x.element, shape, x)
        return x

    def as_factor(self, x: Value) -> Value:
        limit = LARGEST_OPERAND if self.favourite in NO_ARITHMETIC else 1e3
        return self.converted(self.tamed(x, limit), self.favourite)

    def cut(self) -> str:
        """A position that no iteration, some or all of them have passed."""
        stream = self.current()
        reach = (stream.index.most + 1) * self.extents["B"]
        with self.before_loop():
            place = self.place(self.random.randint(0, reach))
        return self.random.choice([stream.end, place, place, f"{place} - 999", f"{place} + 999"])

    def ordered(self, left: str, operator: str, right: str) -> str:
        forms = [f"{left} {operator} {right}"] * 3 + [f"{right} {MIRRORED[operator]} {left}"]
        forms += [f"!({left} {OPPOSITE[operator]} {right})", f"{left} - ({right}) {operator} 0"]
        return self.random.choice(forms)

    def monotone_condition(self) -> str:
        """A scalar that changes at most once over the loop, or at each of its ends."""
        stream, operator = self.current(), self.random.choice(list(OPPOSITE))
        k, roll = stream.index.text, self.random.random()
        if roll < 0.2:
            return self.random.choice([f"{k} == 0", f"{k} > 0", f"{k} != {stream.index.most}"])
        if roll < 0.4:
            return f"{stream.position} < {self.cut()} || {stream.position} + B > {self.cut()}"
        return self.ordered(f"{stream.position} + B", operator, self.cut())

    def mask(self, shape: Shape) -> str:
        """A condition on the positions of a tile that has the stream's axis."""
        across, down = "iota({})", "transpose(iota({}))"
        along, other = (across, down) if shape[1] == "B" else (down, across)
        key = f"{self.current().position} + {along.format('B')}"
        row = other.format(shape[shape[1] != "B"])
        sides = self.random.choice([["<"], ["<"], ["<="], [">"], [">="], ["<=", ">"], [">=", "<"]])
        cuts = [self.cut() + self.random.choice(["", f" + {row}"]) for _ in sides]
        return " && ".join(self.ordered(key, *each) for each in zip(sides, cuts, strict=True))

    def masked(self, x: Value, filling: str) -> Value:
        mask = self.mask(x.shape)
        forms = [f"where({mask}, {{}}, {filling})"] * 3 + [f"where(!({mask}), {filling}, {{}})"]
        forms += [f"{{}} + where({mask}, {x.element}(0), {filling})"]
        form = self.random.choice(forms)
        bound = math.inf if "inf" in filling else x.bound + 2
        if self.chance(0.6):
            return self.rounded(form.format(x.name), x, bound)
        var = self.declare(x.element, x.shape, x)
        statement = Statement(f"if {self.monotone_condition()}")
        with self.inside(statement):
            self.block.append(Statement(f"{var.name} = {form.format(var.name)}"))
        self.block.append(statement)
        self.values.remove(var)
        return self.rounded(var.name, x, bound)
