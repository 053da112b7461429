"""Checks one .tile file against the expectations in its comments. docs/testing.md lists them."""

import re
import shlex
import sys
from pathlib import Path

from harness import BACK_ENDS, NO_PTXAS, PTXAS, SKIPPED, assemble, tilec, verify

DIRECTIVE = re.compile(
    r"# (error|flags|verify|unreached|ptx|no-ptx|explain)(?: (\d+:\d+|sm_\w+))?: (.*)"
)


def check_errors(source, errors):
    messages = tilec(f"compile {source} --target sm_80", status=1).stderr
    for place, text in errors:
        # Anchored, since the excerpt under a message may hold the expectation itself.
        pattern = rf"^\S.*?\.tile{':' + place if place else '[0-9:]*'}: error: .*{re.escape(text)}"
        if not re.search(pattern, messages, re.MULTILINE):
            raise AssertionError(f"no error {place} with '{text}' in:\n{messages}")


def check_output(source, target, directives):
    done = tilec(f"compile {source} --target {target} --explain")
    for kind, place, pattern in directives:
        if place == target:
            text = done.stderr if kind == "explain" else done.stdout
            if bool(re.search(pattern, text, re.MULTILINE)) == (kind == "no-ptx"):
                raise AssertionError(f"not met: # {kind} {target}: {pattern}\n{done.stderr}")
    if PTXAS:
        assemble(done.stdout, target)


def check_file(path):
    directives = DIRECTIVE.findall(path.read_text(errors="replace"))
    flags = [text for kind, _, text in directives if kind == "flags"]
    source = " ".join([shlex.quote(str(path)), *flags])
    if errors := [(place, text.strip()) for kind, place, text in directives if kind == "error"]:
        check_errors(source, errors)
        return 0

    for kind, place, text in directives:
        if kind in ("ptx", "no-ptx", "explain") and not place:
            raise AssertionError(f"'# {kind}: {text}' names no target")
    named = [place for kind, place, _ in directives if place and kind != "unreached"]
    for target in dict.fromkeys([*BACK_ENDS, *named]):
        check_output(source, target, directives)
    unreached = [place for kind, place, _ in directives if kind == "unreached"]
    for extra in ["", *(text for kind, _, text in directives if kind == "verify")]:
        targets = "" if "--target" in extra else "--target " + ",".join(BACK_ENDS)
        print(verify(f"{source} {extra} {targets}", unreached))
    if not PTXAS:
        print(f"verified, but not assembled: {NO_PTXAS}")
    return 0 if PTXAS else SKIPPED


if __name__ == "__main__":
    try:
        sys.exit(check_file(Path(sys.argv[1])))
    except AssertionError as failure:
        sys.exit(str(failure))
