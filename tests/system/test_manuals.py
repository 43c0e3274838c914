"""The manual pages, the completion and the shipped settings keep up with the program."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import BINARY, ROOT


def built(name):
    path = Path(BINARY).parent / "man" / name
    if not path.exists():
        pytest.skip(f"{path} has not been built")
    return path


def words_of(page):
    return set(re.findall(r"[\w-]+", re.sub(r"\\f.|\\", "", built(page).read_text())))


def test_the_manual_has_every_command_and_option(candled):
    commands = re.findall(r"^  (\w+)  ", candled.run("--help").out, re.MULTILINE)
    assert {"serve", "generate"} <= set(commands)
    for command in commands:
        flags = re.findall(r"^  (--[\w-]+)", candled.run(command, "--help").out, re.MULTILINE)
        assert {command, *flags} <= words_of("candled.1")


def test_every_key_of_the_shipped_settings_is_in_the_manual():
    keys = re.findall(r"^;?([\w-]+) =", (ROOT / "config/candled.ini").read_text(), re.MULTILINE)
    assert {"max-connections", *keys} <= words_of("candled.ini.5")


def test_each_limit_is_documented_and_the_shipped_settings_give_its_real_default(candled):
    text = candled.run("serve", "--help").out
    limits = re.findall(r"--((?:max|first|watch|wal)-[\w-]+) N\s.*\(default (\d+)\)", text)
    assert len(limits) >= 7
    docs = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    shipped = dict(re.findall(r";([\w-]+) = (\d+)\n", (ROOT / "config/candled.ini").read_text()))
    for name, default in limits:
        assert name in docs
        assert shipped.get(name, default) == default


def anchors_of(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_between_pages_resolves():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\(([^:#)]*)(?:#([^)]+))?\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name} links to {path}"
            assert not anchor or anchor in anchors_of(target), f"{page.name} links to #{anchor}"


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("ing", "ingest"),
        ("help ser", "serve"),
        ("serve --max-con", "--max-connections"),
        ("bars --max-con", ""),
        ("ingest --time-unit ", "s ms us ns"),
        ("bars --output = c", "csv"),
        ("ingest --db ", "(files)"),
        ("ingest --positive ", "(files)"),
    ],
)
def test_bash_completes(line, offered):
    script = """
        . "$0"
        compopt() { echo "(files)"; }
        COMP_WORDS=(candled "$@") COMP_CWORD=$#
        _candled candled "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
        echo "${COMPREPLY[@]}"
    """
    command = ["bash", "-c", script, built("candled"), *line.split(" ")]
    assert subprocess.check_output(command, text=True).strip() == offered


@pytest.mark.skipif(shutil.which("zsh") is None, reason="no zsh")
def test_zsh_is_given_a_commands_options():
    script = '_arguments() print -l -- "$@"; words=(candled bars -) CURRENT=3; . "$0"'
    specs = subprocess.check_output(["zsh", "-fc", script, built("_candled")], text=True)
    assert ":(table csv json)\n" in specs
