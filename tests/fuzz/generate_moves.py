"""The third layer of the generator: values whose elements come from other places in other tiles.

These need tiles of further extents, which are named by expressions such as `(A*2)`.
"""

import math

from generate_slices import FLOATS, INTEGERS, NO_ARITHMETIC, PACKED, Index, Shape, Value
from generate_values import Maker, ValueGenerator

BITS = {"b1": 1, "i4": 4, "u4": 4, "e2m1": 4, "i8": 8, "u8": 8, "e4m3": 8, "e5m2": 8, "e8m0": 8}
BITS |= {name: int(name[-2:]) for name in [*INTEGERS, *FLOATS] if name not in BITS}
LONGEST = 2048  # Of an extent that is made from others.


def resized(shape: Shape, axis: int, extent: str) -> Shape:
    return (shape[0], extent) if axis else (extent, shape[1])


class MoveGenerator(ValueGenerator):
    def makers(self, element: str, shape: Shape) -> list[Maker]:
        makers = super().makers(element, shape)
        if not self.has_moves:
            return makers
        makers += [self.part, self.part, self.look_up]
        if element not in NO_ARITHMETIC and element != "bool":
            makers += [self.padded]
        if not shape:
            return makers
        makers += [self.gathered_elements]
        if element not in NO_ARITHMETIC and element != "bool":
            makers += [self.running_sums]
        if element == "i32":
            makers += [self.order] * 4
        if "auto" not in " ".join(self.kernel.constants.values()):  # These divide their extents.
            makers += [self.reshaped, self.joined, self.repeated]
            makers += [self.reinterpreted] * 2 * (element in [*INTEGERS, "i4", "u4", "b1"])
            makers += [self.scaled_product] * (element == "f32")
        return makers

    def load(
        self, element: str, shape: Shape, steps: tuple[Index | None, Index | None] = (None, None)
    ) -> Value:
        """Sometimes a part of a loaded tile, or two joined, which a product can read in place."""
        is_fixed = "auto" not in " ".join(self.kernel.constants.values())
        if not (shape and self.has_moves and is_fixed and self.chance(0.3)):
            return super().load(element, shape, steps)
        axis = self.random.randint(0, 1)
        extent = self.sizes(shape)[axis]
        if self.chance(0.6) or extent == 1:
            whole = extent * 2 if self.chance(0.7) else extent + max(extent // 2, 1)
            x = super().load(element, resized(shape, axis, self.named(whole)), steps)
            starts = ["0", "0"]
            starts[axis] = str(self.random.choice([0, whole - extent]))
            ranges = [f"{start} +: {each}" for start, each in zip(starts, shape, strict=True)]
            return self.taken(f"{x.name}[{', '.join(ranges)}]", shape, x)
        seam = 1 << (extent - 1).bit_length() - 1
        a = super().load(element, resized(shape, axis, self.named(seam)), steps)
        b = super().load(element, resized(shape, axis, self.named(extent - seam)), steps)
        return self.picked(f"concat({a.name}, {b.name}, {axis})", element, shape, a, b)

    def named(self, extent: int) -> str:
        self.extents[str(extent)] = extent
        return str(extent)

    def sizes(self, shape: Shape) -> list[int]:
        return [self.extents[each] for each in shape]

    def larger(self, shape: Shape) -> Shape:
        """A shape to take this one from."""
        extents = []
        for extent in shape or (self.extent(), self.extent()):
            doubled = f"({extent}*2)"
            self.extents[doubled] = 2 * self.extents[extent]
            extents.append(self.random.choice([extent, extent, doubled, self.extent()]))
        return tuple(extents)

    def start_in_tile(self, extent: str) -> str:
        index = self.index().text
        return self.random.choice(
            ["0", "0", "0", extent, extent, "1", "-2", index, f"{index}*{extent}"]
        )

    def part(self, element: str, shape: Shape, depth: int) -> Value:
        x = self.value(element, self.larger(shape), depth)
        subscripts = [self.start_in_tile("1") for _ in range(2)]
        for axis, extent in enumerate(shape):
            limit = f" limit {self.extents[extent]} - g" if self.chance(0.1) else ""
            subscripts[axis] = f"{self.start_in_tile(extent)} +: {extent}{limit}"
        return self.taken(f"{x.name}[{', '.join(subscripts)}]", shape, x)

    def taken(self, text: str, shape: Shape, x: Value) -> Value:
        """Out of range, an e8m0 is not zero."""
        like = Value("", x.element, shape, x.bound, x.is_stable, x.is_whole and x.element != "e8m0")
        return self.let(text, like, x)

    def positions(self, shape: Shape, axis: int, extent: str, depth: int) -> str:
        """In an axis of that extent, or just outside."""
        if not shape or self.chance(0.25):
            codes = self.value(self.random.choice(INTEGERS), shape, min(depth, 1), stable=True)
            return f"(i32({codes.name}) & 1023) % ({extent} + 2) - 1"
        own = f"iota({shape[1]})" if axis else f"transpose(iota({shape[0]}))"
        forms = ["{0}"] * 4 + [
            "{0} ^ 1",
            "{0} ^ 20",
            "{0} * 2 + 1",
            "{0} / 4",
            "{0} % 8",
            "{0} - 1",
        ]
        forms += ["{1} - 1 - {0}", "{0} / 8 * 10 + {0} % 8", "({0} + {1} / 2) % {1}", "{0} + g"]
        return self.random.choice(forms).format(own, extent)

    def look_up(self, element: str, shape: Shape, depth: int) -> Value:
        source = ("1", self.named(16)) if self.chance(0.25) else self.larger(shape)
        x = self.value(element, source, depth)
        positions = [self.positions(shape, axis, source[axis], depth) for axis in (0, 1)]
        return self.taken(f"{x.name}[{', '.join(positions)}]", shape, x)

    def gathered_elements(self, element: str, shape: Shape, depth: int) -> Value:
        name = self.new_name("x")
        axes = (1, 0) if self.chance(0.3) else (0, 1)
        extents = [self.dimension(self.extents[shape[axis]], axis == axes[1]) for axis in axes]
        self.kernel.parameters[name] = f"{name}: {element}[{', '.join(extents)}]"
        positions = [self.positions(shape, axis, shape[axis], depth) for axis in axes]
        like = Value("", element, shape, 3, is_whole=False)
        return self.let(f"{name}[{', '.join(positions)}]", like)

    def padded(self, element: str, shape: Shape, _depth: int) -> Value:
        like = Value("", element, shape, 3, is_whole=False)
        return self.let(f"pad({self.slice(element, shape, '')}, 2)", like)

    def reshaped(self, element: str, shape: Shape, depth: int) -> Value:
        count = math.prod(self.sizes(shape))
        rows = [n for n in range(1, LONGEST) if count % n == 0 and count // n <= LONGEST]
        height = self.random.choice(rows)
        x = self.value(element, (self.named(height), self.named(count // height)), depth)
        return self.picked(f"reshape({x.name}, {shape[0]}, {shape[1]})", element, shape, x)

    def joined(self, element: str, shape: Shape, depth: int) -> Value:
        axis = self.random.randint(0, 1)
        extent = self.sizes(shape)[axis]
        seam = self.random.choice([extent // 2] * 3 + [extent // 4, self.random.randrange(extent)])
        if not seam:
            return self.value(element, shape, depth)
        a, b = (
            self.value(element, resized(shape, axis, self.named(each)), depth)
            for each in (seam, extent - seam)
        )
        return self.picked(f"concat({a.name}, {b.name}, {axis})", element, shape, a, b)

    def repeated(self, element: str, shape: Shape, depth: int) -> Value:
        axis = self.random.randint(0, 1)
        extent = self.sizes(shape)[axis]
        count = self.random.choice([n for n in range(1, extent + 1) if extent % n == 0])
        x = self.value(element, resized(shape, axis, self.named(extent // count)), depth)
        return self.picked(f"repeat({x.name}, {count}, {axis})", element, shape, x)

    def reinterpreted(self, element: str, shape: Shape, depth: int) -> Value:
        bits = self.sizes(shape)[1] * BITS[element]
        source = self.random.choice(
            [name for name, own in BITS.items() if bits % own == 0 and bits // own <= LONGEST]
        )
        narrow = (shape[0], self.named(bits // BITS[source]))
        # The sign of a zero that was computed is open.
        x = self.load(source, narrow) if source in FLOATS else self.value(source, narrow, depth)
        return self.let(f"bitcast({element}, {x.name})", Value("", element, shape), x)

    def running_sums(self, element: str, shape: Shape, depth: int) -> Value:
        axis = self.random.randint(0, 1)
        x = self.tamed(self.value(element, shape, depth), 1e4 if element == "f32" else 16)
        bound = x.bound * self.extents[shape[axis]]
        return self.computed(f"cumsum({x.name}, {axis})", element, shape, bound, x)

    def order(self, element: str, shape: Shape, depth: int) -> Value:
        axis = self.random.randint(0, 1)
        name, source = "argsort", shape
        if shape[axis] == "1":
            name = self.random.choice(["argmax", "argmin"])
            source = resized(shape, axis, self.extent())
        keys = self.random.choice([*INTEGERS, "f16", "f32", "f32", "f64", "bool", *PACKED])
        x = self.value(keys, source, depth, stable=True)
        return self.let(f"{name}({x.name}, {axis})", Value("", element, shape), x)

    def scaled_product(self, element: str, shape: Shape, _depth: int) -> Value:
        types = [self.random.choice(["e4m3", "e5m2", "e2m1", "e2m1"]) for _ in range(2)]
        scale, group = ("e4m3", 16) if types == ["e2m1"] * 2 and self.chance(0.5) else ("e8m0", 32)
        depth = self.random.choice([32, 64, 96, 128])
        inner, groups = self.named(depth), self.named(depth // group)
        a, b = self.load(types[0], (shape[0], inner)), self.load(types[1], (inner, shape[1]))
        sa, sb = self.load(scale, (shape[0], groups)), self.load(scale, (groups, shape[1]))
        text = f"dot_scaled({a.name}, {sa.name}, {b.name}, {sb.name})"
        return self.computed(text, element, shape, 81 * depth, a, b)
