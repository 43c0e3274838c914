"""generate.py PROGRAM TEMPLATE: prints a manual page's source or a completion script.

Each @WORD@ line of the template becomes what PROGRAM says of itself, so that commands and options
are described once. PROGRAM is candled, or for the keys of a config file, keys.c.
"""

import re
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

OPTION = re.compile(r"^  --([\w-]+)(?: (\S+))?\s+(.*)$", re.MULTILINE)
PATH_VALUES = ("FILE", "PATH", "FOLDER")


@dataclass(frozen=True)
class Option:
    name: str
    value: str
    help: str

    @property
    def choices(self) -> list[str]:
        return self.value.split("|") if re.fullmatch(r"[a-z0-9]+(\|[a-z0-9]+)+", self.value) else []


@dataclass
class Command:
    name: str
    summary: str
    operands: str
    options: list[Option]
    examples: list[str]

    @property
    def takes_paths(self) -> bool:
        return any(word in self.operands for word in PATH_VALUES)


def output_of(*command: str) -> str:
    return subprocess.check_output(command, text=True)


def read_commands(program: str) -> Iterator[Command]:
    listing = output_of(program, "--help").split("\nExamples:")[0]
    for name, summary in re.findall(r"^  (\w+) +(.*)$", listing, re.MULTILINE):
        text, examples = output_of(program, name, "--help").split("\nExamples:\n")
        operands = text.splitlines()[0].partition("[OPTIONS]")[2].strip()
        options = [Option(*found) for found in OPTION.findall(text)]
        yield Command(name, summary, operands, options, examples.splitlines())


def plain(text: str) -> str:
    """Text that scdoc takes for no markup."""
    return re.sub(r"([\\*_`])", r"\\\1", text)


def sentence(text: str) -> str:
    return f"{plain(text)}.".replace("\\`", '"')


def manual_commands(program: str) -> Iterator[str]:
    for command in read_commands(program):
        flags = ", ".join(f"*--{option.name}*" for option in command.options)
        yield f"## candled {command.name} [OPTIONS] {command.operands}".rstrip() + "\n"
        yield f"To {sentence(command.summary)}\n"
        yield "\n".join(
            ["```", *(line.replace("\\", "\\\\") for line in command.examples), "```\n"]
        )
        yield f"Options: {flags}.\n"


def manual_options(program: str) -> Iterator[str]:
    users: dict[Option, list[str]] = {}
    for command in read_commands(program):
        for option in command.options:
            users.setdefault(option, []).append(command.name)
    for option in sorted(users, key=lambda option: option.name):
        yield f"*--{option.name}* {plain(option.value)}".rstrip()
        yield f"\tFor {', '.join(users[option])}: {sentence(option.help)}\n"


def manual_keys(wanted: str, program: str) -> Iterator[str]:
    """A key that the general section has too is only named."""
    rows = [line.split("\t") for line in output_of(program).splitlines()]
    general = {name for section, name, *_ in rows if section == "general" != wanted}
    shared = [name for section, name, *_ in rows if section == wanted and name in general]
    for section, name, value, text, default in rows:
        if section == wanted and name not in general:
            yield f"*{name}* = {plain(value)}"
            yield f"\t{sentence(f'{text} (default {default})' if default else text)}\n"
    if shared:
        yield f"Keys as above: {', '.join(f'*{name}*' for name in shared)}."


def bash_cases(program: str) -> Iterator[str]:
    commands = list(read_commands(program))
    yield f"    :*) words='{' '.join(command.name for command in commands)} help --version' ;;"
    yield f"    help:*) words='{' '.join(command.name for command in commands)}' ;;"
    for command in commands:
        for option in command.options:
            if option.value in PATH_VALUES:
                yield f"    {command.name}:--{option.name}) paths=yes ;;"
            elif option.value:
                yield f"    {command.name}:--{option.name}) words='{' '.join(option.choices)}' ;;"
        flags = " ".join(f"--{option.name}" for option in command.options)
        paths = " paths=yes" if command.takes_paths else ""
        yield f"    {command.name}:*) flags='{flags} --help'{paths} ;;"


def zsh_spec(option: Option) -> str:
    text = re.sub(r"([\\\[\]])", r"\\\1", option.help)
    action = "_files" if option.value in PATH_VALUES else f"({' '.join(option.choices)})"
    return (
        f"*--{option.name}=[{text}]:value:{action}" if option.value else f"--{option.name}[{text}]"
    )


def zsh_cases(program: str) -> Iterator[str]:
    commands = list(read_commands(program))
    names = shlex.join(f"{command.name}:{command.summary}" for command in commands)
    yield f"(''|help) local -a names=({names}); _describe command names ;;"
    for command in commands:
        specs = [*map(zsh_spec, command.options), *(["*:file:_files"] * command.takes_paths)]
        yield f"({command.name}) _arguments {shlex.join(specs)} ;;"


PARTS: dict[str, Callable[[str], Iterator[str]]] = {
    "@COMMANDS@": manual_commands,
    "@OPTIONS@": manual_options,
    "@GENERAL_KEYS@": partial(manual_keys, "general"),
    "@SOURCE_KEYS@": partial(manual_keys, "source"),
    "@MARKET_KEYS@": partial(manual_keys, "market"),
    "@BASH_CASES@": bash_cases,
    "@ZSH_CASES@": zsh_cases,
}


def main() -> None:
    program, template = sys.argv[1:]
    for line in Path(template).read_text().splitlines():
        print("\n".join(PARTS[line](str(Path(program).resolve()))) if line in PARTS else line)


if __name__ == "__main__":
    main()
