"""The installed man page and completions say what `--help` says."""

import os
import pty
import re
import select
import shlex
import subprocess
from pathlib import Path

from harness import FolderTest, main, tilec
from project import prefix, run

COMMANDS = re.findall(r"^  ([a-z-]+)  ", tilec("--help").stdout, re.MULTILINE)
HELPS = {command: tilec(f"{command} --help").stdout for command in COMMANDS}


def options_of(command):
    return re.findall(r"^  (-\S+)", HELPS[command], re.MULTILINE)


class Manual(FolderTest):
    def test_it_holds_every_word_of_the_help_and_draws_no_warning(self):
        page = prefix() / "share/man/man1/tilec.1"
        self.assertEqual(run("groff", "-man", "-ww", "-z", page), "")
        shown = run("groff", "-man", "-Tascii", "-P-cbou", "-rLL=200n", page)
        self.assertIn("compile", COMMANDS)
        for text in HELPS.values():
            text = re.sub("usage:|options:", "", text).replace("example:", "Example:")
            self.assertIn(" ".join(text.split()), " ".join(shown.split()))


class Completion:
    """What both shells must offer."""

    def setUp(self):
        super().setUp()
        for name in ("mine.tile", "mine.npy"):
            Path(name).touch()
        self.environment = {"PATH": f"{prefix() / 'bin'}:{os.environ['PATH']}"}

    def test_commands_and_their_options(self):
        self.assertCountEqual(self.offers("tilec "), [*COMMANDS, "--help", "--version"])
        self.assertCountEqual(self.offers("tilec help "), COMMANDS)
        for command in COMMANDS:
            self.assertCountEqual(self.offers(f"tilec {command} -"), options_of(command))

    def test_the_values_are_those_that_the_program_takes(self):
        for words in ("compile matmul --emit", "run matmul --device", "run matmul --mma",
                      "compile matmul --copy", "targets --format"):  # fmt: skip
            choices = re.search("choose from (.*)", tilec(f"{words} ??????", 2).stderr)[1]
            self.assertCountEqual(self.offers(f"tilec {words} "), choices.split(", "))
        self.assertEqual(self.offers("tilec compile matmul --mma=wg"), ["wgmma"])

    def test_targets(self):
        offers = self.offers("tilec compile --target sm_80,sm_9")
        self.assertCountEqual([each.split(",")[-1] for each in offers], ["sm_90", "sm_90a"])

    def test_sources(self):
        self.assertCountEqual(
            self.offers("tilec verify --quick m"), ["matmul", "merge_parts", "mine.tile"]
        )
        self.assertNotIn("matmul", self.offers("tilec run matmul a=m"))

    def test_the_command_after_two_dashes(self):
        self.assertIn("printenv", self.offers("tilec sim --target 80 -- printen"))


class Bash(Completion, FolderTest):
    def offers(self, line):
        words = re.split(r" |(?==)|(?<==)", line)  # As readline splits it.
        script = f"""source "$0"; COMP_WORDS=({shlex.join(words)}) COMP_CWORD={len(words) - 1}
            $(complete -p tilec | cut -d' ' -f5) tilec {shlex.join(words[:-3:-1])}
            echo "${{COMPREPLY[@]}}" """
        file = prefix() / "share/bash-completion/completions/tilec"
        return run("bash", "-c", script, file, environment=self.environment).split()


# A real zsh on a terminal, whose Tab prints what the completion added and then leaves.
ZSHRC = """
fpath=("$FUNCTIONS" $fpath); autoload -U compinit; compinit -u -D
compadd() {
  local -a found
  (( ${@[(I)-[ODA]]} )) || { builtin compadd -O found "$@"; print -rl -- $found >>offers }
  builtin compadd "$@"
}
finish() { zle complete-word; exit }
zle -N finish; bindkey '^I' finish
zle-line-init() { print ready }
zle -N zle-line-init
"""


class Zsh(Completion, FolderTest):
    def offers(self, line):
        Path(".zshrc").write_text(ZSHRC)
        Path("offers").write_text("")
        functions = str(prefix() / "share/zsh/site-functions")
        environment = self.environment | {"ZDOTDIR": ".", "FUNCTIONS": functions, "TERM": "xterm"}
        ours, theirs = pty.openpty()
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
        shell = subprocess.Popen(["zsh", "-di"], env=environment, start_new_session=True, **streams)
        self.addCleanup(shell.kill)
        self.addCleanup(os.close, ours)
        self.addCleanup(os.close, theirs)
        shown = b""
        while b"ready" not in shown:
            self.assertTrue(select.select([ours], [], [], 60)[0], shown)
            shown += os.read(ours, 4096)
        os.write(ours, f"{line}\t".encode())
        shell.wait(60)
        return list(set(Path("offers").read_text().split()))


if __name__ == "__main__":
    main()
