"""Ways to spell a kernel differently that keep its meaning, but for rounding.

Each changes the kernel in place, wherever it applies. The names that they add start with `_`.
"""

import itertools
import re
from collections.abc import Callable

from syntax import Change, Expression, Kernel, Statement, expression, statements

COMMUTATIVE = {"+", "*", "&", "|", "^", "&&", "||", "==", "!=", "min", "max"}
MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
TILE_MAKERS = {"iota", "zeros", "full"}


def change_expressions(kernel: Kernel, change: Change) -> None:
    for statement in kernel.statements():
        statement.parts = [part.changed(change) for part in statement.parts]


def change_statements(kernel: Kernel, change: Callable[[Statement], list[Statement]]) -> None:
    for block in kernel.blocks():
        block[:] = [new for statement in block for new in change(statement)]


def change_values(
    kernel: Kernel, change: Callable[[Expression, list[Statement]], Expression]
) -> None:
    """Changes each part of what is assigned or stored. `change` may add statements before."""

    def expand(statement: Statement) -> list[Statement]:
        before: list[Statement] = []
        if statement.name and statement.kind != "for":
            statement.parts[-1] = statement.parts[-1].changed(lambda x: change(x, before))
        return [*before, statement]

    change_statements(kernel, expand)


def new_name(kernel: Kernel, prefix: str) -> Callable[[], str]:
    numbers = itertools.count(len(str(kernel)))  # Past those of earlier rewrites.
    return lambda: f"_{prefix}{next(numbers)}"


def is_call(x: Expression, function: str, count: int) -> bool:
    return (x.kind, x.word, len(x.parts)) == ("call", function, count)


def is_tile_load(x: Expression) -> bool:
    return x.kind == "slice" and any(part.kind == "range" for part in x.parts)


# ---- Order


def name_loads(kernel: Kernel) -> None:
    fresh = new_name(kernel, "load")

    def named(x: Expression, before: list[Statement]) -> Expression:
        if not is_tile_load(x):
            return x
        before.append(Statement("let", fresh(), [x]))
        return expression(before[-1].name)

    change_values(kernel, named)


def must_precede(first: Statement, second: Statement) -> bool:
    return bool(
        first.writes() & (second.reads() | second.writes()) or first.reads() & second.writes()
    )


def lets_first(kernel: Kernel) -> None:
    """Each load gets a `let`, and each `let` goes as far up as it can, which reverses many."""
    name_loads(kernel)
    for block in kernel.blocks():
        for i in range(len(block)):
            while i and block[i].kind == "let" and not must_precede(block[i - 1], block[i]):
                block[i - 1 : i + 1] = block[i], block[i - 1]
                i -= 1


def lets_last(kernel: Kernel) -> None:
    """Each `let` goes down to its first use, and into a loop if nothing else uses it."""
    others = [each for each in kernel.statements() if each.kind != "let" and not each.blocks]
    changing = {name for each in others for name in each.names()}
    for block in kernel.blocks():
        for i in reversed(range(len(block))):
            let = block[i]
            while let.kind == "let" and i + 1 < len(block) and not must_precede(let, block[i + 1]):
                block[i : i + 2] = block[i + 1], let
                i += 1
            users = [each for each in block[i + 1 :] if let.names() & each.reads()]
            if let.kind != "let" or len(users) != 1 or let.reads() & changing:
                continue
            bounds = {name for part in users[0].parts for name in part.names()}
            if users[0].kind == "for" and not let.names() & bounds:
                users[0].blocks[0].insert(0, block.pop(i))


def operands(kernel: Kernel) -> None:
    def swapped(x: Expression) -> Expression:
        if len(x.parts) != 2 or x.word not in {*COMMUTATIVE, *MIRRORED}:
            return x
        return Expression(x.kind, MIRRORED.get(x.word, x.word), x.parts[::-1])

    change_expressions(kernel, swapped)


def axes(kernel: Kernel) -> None:
    kernel.grid.reverse()


def flat_grid(kernel: Kernel) -> None:
    rest, lets = "_point", []
    for index, extent in kernel.grid[:0:-1]:
        lets.append(f"let {index} = {rest} % {extent}")
        rest += f" / {extent}"
    kernel.body[:0] = statements(";".join([*lets, f"let {kernel.grid[0][0]} = {rest}"]))
    kernel.grid = [("_point", expression(" * ".join(str(x) for _, x in kernel.grid)))]


def stepped(kernel: Kernel) -> None:
    """A `var` that grows in place of `index * size`."""

    fresh = new_name(kernel, "at")

    def with_variable(loop: Statement) -> list[Statement]:
        found = re.search(rf"\({loop.name} \* ([A-Z]\w*|\d+)\)", str(loop))
        if loop.kind != "for" or not found:
            return [loop]
        name, step = fresh(), found[1]
        for each in loop.walk():
            each.parts = [expression(str(x).replace(found[0], name)) for x in each.parts]
        loop.blocks[0] += statements(f"{name} += {step}")
        return [*statements(f"var {name} = {loop.parts[0]} * {step}"), loop]

    change_statements(kernel, with_variable)


# ---- Masks


def where_for_if(kernel: Kernel) -> None:
    def selection(branch: Statement) -> list[Statement]:
        if branch.kind != "if" or [[x.kind for x in block] for block in branch.blocks] != [["="]]:
            return [branch]
        only = branch.blocks[0][0]
        return statements(f"{only.name} = where({branch.parts[0]}, {only.parts[0]}, {only.name})")

    change_statements(kernel, selection)


def if_for_where(kernel: Kernel) -> None:
    """`where(start + iota(N) < end, x, y)` goes under an `if` that its last column is cut."""
    tiles, fresh = set(TILE_MAKERS), new_name(kernel, "masked")
    for each in kernel.statements():
        is_tile = any(x.word in tiles or is_tile_load(x) for x in each.parts[-1].walk())
        if is_tile and each.kind != "for":
            tiles.add(each.name)

    def guarded(x: Expression, before: list[Statement]) -> Expression:
        if not is_call(x, "where", 3) or x.parts[0].word not in ("<", "<="):
            return x
        (keys, end), name = x.parts[0].parts, fresh()
        last = expression(re.sub(r"\+ iota\((\w+)\)", r"+ \1 - 1", str(keys)))
        if last == keys or (last.names() | end.names()) & tiles:
            return x
        before += statements(
            f"var {name} = {x.parts[1]}; if !({last} {x.parts[0].word} {end})"
            f"{{ {name} = where({x.parts[0]}, {name}, {x.parts[2]}) }}"
        )
        return expression(name)

    change_values(kernel, guarded)


def masked_loads(kernel: Kernel) -> None:
    """A `where` cuts each matrix's tile at the tensor's ends, as other languages need."""
    shapes = dict(re.findall(r"(\w+): \w+\[(\w+, \w+)\]", kernel.heading))

    def masked(x: Expression, _: list[Statement]) -> Expression:
        if x.word not in shapes or [part.kind for part in x.parts] != ["range", "range"]:
            return x
        (height, width), rows, columns = shapes[x.word].split(", "), x.parts[0], x.parts[1]
        mask = f"{rows.parts[0]} + transpose(iota({rows.parts[1]})) < {height}"
        mask += f" && {columns.parts[0]} + iota({columns.parts[1]}) < {width}"
        return expression(f"where({mask}, {x}, 0)")

    change_values(kernel, masked)


def index_tiles(kernel: Kernel) -> None:
    """Each tile is read at `start + iota(N)`, as other languages need."""

    def counted(x: Expression, _: list[Statement]) -> Expression:
        ranges = [part for part in x.parts if part.kind == "range"]
        if not is_tile_load(x) or any(len(each.parts) > 2 for each in ranges):  # It has a limit.
            return x
        subscripts = [str(part) for part in x.parts]
        for place, part in enumerate(x.parts):
            if part.kind == "range":
                form = "iota({})" if part is ranges[-1] else "transpose(iota({}))"
                subscripts[place] = f"{part.parts[0]} + {form.format(part.parts[1])}"
        return expression(f"{x.word}[{', '.join(subscripts)}]")

    change_values(kernel, counted)


# ---- Arithmetic


def sums(kernel: Kernel) -> None:
    def added(x: Expression) -> Expression:
        return expression("{2} + dot({0}, {1})".format(*x.parts)) if is_call(x, "dot", 3) else x

    change_expressions(kernel, added)


def transposed(kernel: Kernel) -> None:
    def turned(x: Expression) -> Expression:
        if not is_call(x, "dot", 2):
            return x
        return expression("transpose(dot(transpose({1}), transpose({0})))".format(*x.parts))

    sums(kernel)
    change_expressions(kernel, turned)


def exponentials(kernel: Kernel) -> None:
    forms = {"exp": "exp2({} * 1.44269504)", "exp2": "exp({} * 0.69314718)"}
    change_expressions(
        kernel, lambda x: expression(forms[x.word].format(*x.parts)) if x.word in forms else x
    )


def casts(kernel: Kernel) -> None:
    """Each tile of a narrow type is read through a wider one."""
    types = kernel.tensors()
    wider = {"T": "f32", "f16": "f32", "bf16": "f32", "e4m3": "f32", "i8": "i32", "u4": "i32"}

    def widened(x: Expression, _: list[Statement]) -> Expression:
        if not is_tile_load(x) or types[x.word] not in wider:
            return x
        return expression(f"{types[x.word]}({wider[types[x.word]]}({x}))")

    change_values(kernel, widened)


def functions(kernel: Kernel) -> None:
    """A function computes each value that is assigned or stored."""
    known = set(re.findall(r"(\w+)(?: =|:)", kernel.heading)) | {index for index, _ in kernel.grid}
    known |= set(re.findall(r"\b[A-Z]\w*", kernel.heading))
    known |= {name for each in kernel.statements() for name in each.names()}
    fresh = new_name(kernel, "function")
    for statement in kernel.statements():
        if statement.name and statement.kind != "for":
            call = f"{fresh()}({', '.join(sorted(statement.parts[-1].names() & known))})"
            kernel.heading = f"fn {call} {{ return {statement.parts[-1]} }}\n{kernel.heading}"
            statement.parts[-1] = expression(call)


ALL = [if_for_where, where_for_if, stepped, sums, transposed, exponentials, casts, operands]
ALL += [masked_loads, index_tiles, lets_first, lets_last, axes, flat_grid, functions]
REWRITES = {rewrite.__name__: rewrite for rewrite in ALL}
