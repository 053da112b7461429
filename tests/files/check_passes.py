"""Checks the files of passes/, or those named, against the expectations in their comments.

docs/testing.md lists the expectations.
"""

import re
import shlex
import sys
from dataclasses import dataclass, field
from pathlib import Path

from harness import tilec

FOLDER = Path(__file__).parent / "passes"
HEADING = re.compile(r"# (after|unchanged by) ([\w-]+): (.*)")
EXPECTATION = re.compile(r"# (has|lacks): (.*)")


@dataclass
class Group:
    kind: str
    pass_name: str
    flags: str
    expectations: list[tuple[str, str]] = field(default_factory=list)


def list_passes():
    refusal = tilec("compile matmul --emit lowered:??????", status=2).stderr
    return re.findall("choose from (.*)", refusal)[0].split(", ")


def read_groups(path):
    groups = []
    for line in path.read_text().splitlines():
        if heading := HEADING.fullmatch(line):
            groups.append(Group(heading[1], heading[2], heading[3]))
        elif expectation := EXPECTATION.fullmatch(line):
            groups[-1].expectations.append((expectation[1], expectation[2]))
    return groups


def first_unmet(expectations, dump):
    position = 0
    for kind, pattern in expectations:
        regex = re.compile(pattern, re.MULTILINE)
        if kind == "lacks":
            if regex.search(dump):
                return f"# lacks: {pattern}"
        elif match := regex.search(dump, position):
            position = match.end()
        else:
            return f"# has: {pattern}"
    return None


def dump_fastest(path, group, pass_name):
    """As a pass leaves it or, with none, as the checker does."""
    form = f"lowered:{pass_name}" if pass_name else "ir"
    words = f"{shlex.quote(str(path))} {group.flags} --assume-aligned --emit {form}"
    entries = re.split(r"(?m)^(?=# entry )", tilec(f"compile {words}").stdout)
    return "".join(
        each for each in entries if not re.match(r"# entry \w+_(general|any_result) ", each)
    )


def find_fault(path, group, passes):
    place = passes.index(group.pass_name)
    previous = passes[place - 1] if place else None
    before = dump_fastest(path, group, previous)
    after = dump_fastest(path, group, group.pass_name)
    if unmet := first_unmet(group.expectations, after):
        return f"not met: {unmet}\n{after}"
    if group.kind == "unchanged by" and after != before:
        return f"the pass changed this:\n{before}\nto this:\n{after}"
    if group.kind == "after" and not first_unmet(group.expectations, before):
        return f"it shows nothing of the pass, as it already holds after `{previous}`"
    return None


def check_file(path, passes):
    groups = read_groups(path)
    if not any(group.kind == "after" and group.pass_name == path.stem for group in groups):
        yield f"{path}: it has no group `# after {path.stem}:`"
    for group in groups:
        if fault := find_fault(path, group, passes):
            yield f"{path}: {group.kind} {group.pass_name}: {group.flags}: {fault}"


def check_folder(passes):
    for name in passes:
        if not (FOLDER / f"{name}.tile").exists():
            yield f"the pass `{name}` has no file in {FOLDER}"
    for path in sorted(FOLDER.glob("*.tile")):
        yield from check_file(path, passes)


def main(names):
    passes = list_passes()
    if names:
        faults = [fault for name in names for fault in check_file(Path(name), passes)]
    else:
        faults = list(check_folder(passes))
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main(sys.argv[1:])
