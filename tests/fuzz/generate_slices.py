"""The first layer of the generator: a kernel's constants, grid, indices, tensors and slices.

Every grid point writes a part of each output that is its own, except through atomics.
"""

import math
import random
from dataclasses import dataclass

from kernel_text import Kernel, Statement

USUAL_FLOATS = ["f16", "bf16", "f32"]
FLOATS = [*USUAL_FLOATS, "f64", "tf32", "e4m3", "e5m2", "e2m1", "e8m0"]
NARROW_INTEGERS = ["i8", "u8", "i16", "u16", "i32"]  # Their products sum in i32.
WIDE_INTEGERS = ["i64", "u64"]  # They have no products.
INTEGERS = [*NARROW_INTEGERS, "u32", *WIDE_INTEGERS]
PACKED = ["i4", "u4", "b1", "e2m1"]
FACTORS = ["tf32", "e4m3", "e5m2", *PACKED]  # They have no arithmetic but products.
NO_ARITHMETIC = [*FACTORS, "e8m0"]
USUAL_ELEMENTS = ["bool", *INTEGERS, *USUAL_FLOATS * 2]
FAVOURITES = ["f16"] * 8 + ["bf16"] * 3 + ["f32", "f32", "i8", "i8", "u8", "f64", "u32", *FACTORS]
EXTENT_MOODS = [[1, 2, 4, 8, 16], [16, 32, 64], [32, 64, 64, 128], [1, 2, 4, 8, 16, 32, 64, 128]]
EXTENT_MOODS += [[64, 64, 128], [4, 16, 64, 256, 1024]]

# Ways to compute a start, each of which keeps or loses some of its alignment.
STARTS = ["{0} + ({1} << 2)", "min({0}, 20*{1})", "max({0}, 6*{1})", "({0}) % 24", "({0}) / 2"]
STARTS += ["({0} + 5*{1}) & ~7", "({0}) | 2*{1}", "where({1} > 0, {0}, 4)", "({0} + 16) >> 1"]
FAR_STARTS = ["i64({0})", "u32({0})", "i64({0}) - (i64({1}) << 32)", "u64({0}) | u64({1}) << 63"]

# C and LLVM leave these undefined for some operands, and the language does not.
PARTIAL_OPERATORS = ["{} / {}", "{} % {}", "cdiv({}, {})", "{} << {}", "{} >> {}"]

Shape = tuple[str, ...]  # Each extent is "1" or a constant's name. A scalar has none.


@dataclass
class Value:
    name: str
    element: str
    shape: Shape
    bound: float = math.inf
    is_stable: bool = True
    is_whole: bool = True
    loop_depth: int | None = None  # For a var: how many loops its declaration is in.


@dataclass
class Index:
    text: str
    most: int


@dataclass
class Tensor:
    name: str
    element: str
    axes: list[str]  # "row" and "column" take ranges, "plain" an index; others are the index.
    direction: str = ""


def accumulator_of(element: str) -> str:
    """The type that products of this one sum in; i32 for one that has none."""
    return element if element in ("f64", "u32") else "f32" if element in FLOATS else "i32"


class SliceGenerator:
    def __init__(self, seed: int, favourites: list[str], sparsity: float) -> None:
        self.random = random.Random(seed)
        self.count = 0
        self.block: list[Statement] = []
        self.values: list[Value] = []
        self.tensors: list[Tensor] = []
        self.loops: list[Index] = []
        self.nesting = 0
        # The fastest schedules need large tiles and little else, which chance alone seldom gives.
        self.is_plain = self.chance(0.4)
        self.has_round_rows = self.is_plain or self.chance(0.6)  # Else only the last entry runs.
        self.has_strips = self.chance(0.3)
        self.has_moves = self.chance(0.4)  # Index tiles, and reads of tiles.
        mood = [64, 64, 128] if self.is_plain else self.random.choice(EXTENT_MOODS)
        self.extents = {name: self.any_extent(mood) for name in ("A", "B", "C")} | {"1": 1}
        constants = {name: str(self.extents[name]) for name in "ABC"}
        if self.chance(0.15):
            auto = "auto(16)" if self.has_strips else "auto"
            constants |= {name: auto for name in "ABC" if self.chance(0.7)}
        elif self.chance(0.1) and not self.has_strips:
            constants["B"] = f"pow2({self.extents['B'] * 3 // 4 + 1})"
        self.points = [Index("g", self.random.choice([0, 1, 1, 2, 2, 4]))]
        grid = "g < G"
        if self.chance(0.4):
            self.points.append(Index("h", 1))
            grid += ", h < 2"
        self.kernel = Kernel(constants, {}, {"G": self.points[0].most + 1}, grid, self.block)
        if self.chance(0.05):
            self.block.append(Statement("require G < 1000 && G % 1 == 0"))
        self.favourite = self.random.choice(favourites)  # The type that most products take.
        self.total = accumulator_of(self.favourite)
        self.is_sparse = self.chance(sparsity)
        self.tiles = [1]  # The elements of each tile that the kernel computes.
        self.oddness = self.random.choice(
            [0, 0.05] if self.is_plain else [0, 0.15, 0.5]
        )  # How often a slice is unusual.

    def any_extent(self, powers: list[int]) -> int:
        """One of some powers of two or, in some kernels, a number near it."""
        power = self.random.choice(powers)
        if not self.has_strips or self.chance(0.3):
            return power
        if self.chance(0.1):
            return self.random.randint(power // 2 + 1, power)
        return max(power * self.random.choice([10, 11, 12, 12, 14, 20, 22, 24, 24]) // 16, 1)

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def new_name(self, prefix: str) -> str:
        self.count += 1
        return f"{prefix}{self.count}"

    def extent(self) -> str:
        return self.random.choice("ABC" if self.is_plain else "AAABBBCCC1")

    def any_shape(self) -> Shape:
        return () if self.chance(0.1) else (self.extent(), self.extent())

    def any_element(self) -> str:
        return self.random.choice(
            [*USUAL_ELEMENTS, "f32", "f32", "f32", "e2m1", "e8m0", *[self.favourite] * 3]
        )

    def narrower(self, shape: Shape) -> Shape:
        """Often the shape itself, or else one that broadcasts to it."""
        if not shape or self.chance(0.6):
            return shape
        return self.random.choice([(), ("1", shape[1]), (shape[0], "1"), ("1", "1")])

    def parameter(self, element: str) -> str:
        name = f"scalar_{element}"
        self.kernel.parameters[name] = f"{name}: {element}"
        return name

    def degenerate(self, left: str, element: str) -> str:
        """`left` with a divisor or a shift count that may be 0, negative or too long."""
        scalar = self.parameter(element)
        constant = self.random.choice([0, 0, -1, -1, 8, 16, 32, 33, 64, -32])
        right = self.random.choice(
            [
                f"{element}({constant})",
                f"({scalar} - {scalar} + {element}({constant}))",  # Only LLVM knows its value.
                f"{element}((g - {self.random.randint(0, 2)}) * {self.random.choice([1, 4, 32])})",
                scalar,
            ]
        )
        if self.chance(0.2):
            left = f"({left} | {element}(1) << {element}({int(element[1:]) - 1}))"
        return self.random.choice(PARTIAL_OPERATORS).format(left, right)

    def degenerate_start(self, start: str) -> str:
        element = self.random.choice(["i32", *INTEGERS])
        start = self.degenerate(f"{element}({start})", element)
        return start if self.chance(0.5) else f"i32({start})"

    def index(self) -> Index:
        """An i32 from 0 to a few."""
        known = self.random.choice(self.points + self.loops + self.loops[-1:] * 4)
        if not self.chance(self.oddness / 2 + 0.05):
            return known
        if self.chance(0.5):
            self.kernel.parameters["positions"] = "positions: i32[9]"
            return Index(f"(positions[{known.text}] & 3)", 3)
        scalars = [x.name for x in self.values if x.element in INTEGERS and not x.shape]
        if self.chance(0.5):
            return Index(f"({known.most} - {known.text})", known.most)
        return Index(f"(i32({self.random.choice(scalars or [self.parameter('i32')])}) & 3)", 3)

    def dimension(self, reach: int, is_last: bool) -> str:
        """An extent for an axis whose slices end near `reach`."""
        size = max(1, round(reach * self.random.choice([1, 1, 1.2, self.random.uniform(0.6, 1)])))
        if is_last and self.has_round_rows:
            size = max(size // 16, 1) * 16
        if self.chance(0.2):
            return str(size)
        name = self.new_name("N")
        self.kernel.sizes[name] = size
        return name

    def alignment(self, declaration: str, element: str, columns: str) -> str:
        """Now and then an `align` that the rows keep. It leaves the seed's other draws alone."""
        length = int(self.kernel.sizes.get(columns, columns if columns.isdigit() else 1))
        draws = random.Random(f"{declaration} {length}")
        if element in PACKED or draws.random() > 0.15:
            return ""
        size = int(element[-2:]) // 8 if element[-2:] in ("16", "32", "64") else 1
        return f" align {size * math.gcd(length, draws.choice([1, 2, 4, 8, 16]))}"

    def range(self, extent: str, step: Index | None) -> tuple[str, int]:
        """A range and how far it reaches."""
        step = step or (self.index() if self.chance(0.5) else Index("0", 0))
        start = "0" if step.text == "0" else f"{step.text}*{extent}"
        if self.chance(0.03):
            start = f"scaled({step.text}, {extent})"
        reach = (step.most + 1) * self.extents[extent]
        if self.chance(self.oddness):
            start += self.random.choice([" + 1", " - 1", " - 3", " + 8", " - 8", " + g", " - 2*g"])
        if self.chance(self.oddness / 2):
            start = self.random.choice(STARTS).format(start, self.index().text)
        if self.chance(self.oddness / 2):
            start = self.degenerate_start(start)
        elif self.chance(self.oddness / 2):  # Its low 32 bits may be in range when it is not.
            start = self.random.choice(FAR_STARTS).format(start, self.index().text)
        text = f"{start} +: {extent}"
        if self.chance(self.oddness * 0.7):
            text += f" limit {self.random.randint(reach // 2, reach)} - {self.index().text}"
        return text, reach

    def gathered(self, rows: str, is_written: bool) -> str:
        """An index tile in place of a range of rows. Only one that is read names a row twice."""
        start, rest = rows.split(" +: ")
        extent = rest.split(" limit ")[0]
        own = f"transpose(iota({extent}))"
        forms = [own, own, f"({extent} - 1 - {own})", f"({own} ^ 5)"]
        if not is_written:
            self.kernel.parameters["rows"] = "rows: i32[200]"
            loaded = f"transpose(rows[{self.index().text} +: {extent}])"
            forms += [f"{own} / 2", f"({loaded} & 15)", f"(rows[{own} / 4] + {own} % 4) % 32"]
        return f"i32({start}) + {self.random.choice(forms)}"

    def tiled_output(self, element: str, shape: Shape) -> str:
        """The grid point's own tile of a new matrix."""
        name, ranges = self.new_name("y"), []
        extents: list[str] = []
        for extent, point in zip(shape, [*self.points, Index("0", 0)], strict=False):
            shift = (
                self.random.choice([" - 1", " + 3", " + 8"]) if self.chance(self.oddness) else ""
            )
            if element in PACKED and ranges and shift:  # It is written in whole bytes.
                shift = " + 8"
            ranges.append(f"{point.text}*{extent}{shift} +: {extent}")
            extents.append(self.dimension((point.most + 1) * self.extents[extent], bool(extents)))
        self.kernel.parameters[name] = f"out {name}: {element}[{', '.join(extents)}]"
        return f"{name}[{', '.join(ranges)}]"

    def expansion(self, element: str, shape: Shape, step: Index) -> str:
        """A sparse tile, whose values and indices go out of range together."""
        rows, reach = self.range(shape[0], None)
        height = self.dimension(reach, False)
        width = self.dimension((step.most + 1) * self.extents[shape[1]], True)
        slices = []
        for kind, extent, share in (
            (element, f"2 * cdiv({width}, 4)", 2),
            ("i16", f"cdiv({width}, 16)", 16),
        ):
            name, columns = self.new_name("x"), f"({shape[1]}/{share})"
            self.kernel.parameters[name] = f"{name}: {kind}[{height}, {extent}]"
            slices.append(f"{name}[{rows}, {step.text}*{columns} +: {columns}]")
        return f"expand({', '.join(slices)})"

    def new_axes(self, shape: Shape, direction: str) -> list[str]:
        axes = ["row", "column"][2 - len(shape) :] if shape else ["plain"]
        if shape and shape[0] == "1" and self.chance(0.7):
            axes = ["column"]
        if direction in ("out", "inout"):
            extra = [point.text for point in self.points]
        else:
            extra = ["plain"] * self.random.choice([0, 0, 0, 1, 1, 3])
        for axis in extra:
            axes.insert(self.random.randint(0, len(axes)) if self.chance(self.oddness) else 0, axis)
        return axes

    def slice(
        self,
        element: str,
        shape: Shape,
        direction: str,
        steps: tuple[Index | None, Index | None] = (None, None),
    ) -> str:
        """A slice of a new or a known tensor. Directions "atomic..." are shared `inout`s."""
        fitting = [
            tensor
            for tensor in self.tensors
            if (tensor.element, tensor.direction) == (element, direction)
            and ("column" in tensor.axes) == bool(shape)
            and ("row" in tensor.axes or shape[:1] in ((), ("1",)))
        ]
        is_known = bool(fitting) and self.chance(0.9 if direction == "inout" else 0.15)
        if is_known:
            tensor = self.random.choice(fitting)
        else:
            name = self.new_name("y" if direction else "x")
            tensor = Tensor(name, element, self.new_axes(shape, direction), direction)
        subscripts, extents = [], []
        has_index_tiles = self.has_moves and element not in PACKED and self.chance(0.1)
        for axis in tensor.axes:
            if axis in ("row", "column"):
                text, reach = self.range(shape[axis == "column"], steps[axis == "column"])
                extents.append(self.dimension(reach, axis == "column"))
                if axis == "row" and (has_index_tiles or self.has_moves and self.chance(0.3)):
                    text = self.gathered(text, direction in ("out", "inout"))
                elif has_index_tiles:
                    text = f"i32({text.split(' +: ')[0]}) + iota({shape[1]})"
            elif axis == "plain":
                index = self.index()
                is_degenerate = self.chance(self.oddness / 2)
                text = self.degenerate_start(index.text) if is_degenerate else index.text
                extents.append(str(min(index.most + 1, 3 if len(tensor.axes) < 4 else 2)))
            else:
                text = axis
                extents.append("G" if axis == "g" else "2")
            subscripts.append(text)
        if not is_known:
            self.tensors.append(tensor)
            prefix = {"": "", "out": "out "}.get(direction, "inout ")
            declaration = f"{prefix}{tensor.name}: {element}[{', '.join(extents)}]"
            promise = self.alignment(declaration, element, extents[-1])
            self.kernel.parameters[tensor.name] = declaration + promise
        return f"{tensor.name}[{', '.join(subscripts)}]"
