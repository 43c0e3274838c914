"""Write column-names.ini as C macros whose values are "a|b|c": column-names.py OUTPUT INPUT"""

import configparser
import sys
from pathlib import Path


def identifier(key: str) -> str:
    return key.upper().replace("-", "_")


def choices(value: str, *, verbatim: bool = False) -> str:
    names = [name.strip() for name in value.split(",")]
    joined = "|".join(names)
    return '"' + (joined if verbatim else joined.replace(" ", "").lower()) + '"'


def main() -> None:
    output, source = sys.argv[1:]
    sections = configparser.ConfigParser()
    sections.read_string(Path(source).read_text(encoding="utf-8"))
    lines = ["#pragma once"]
    for section in ("names", "translations"):
        roles = ", ".join(
            f"[ROLE_{identifier(role)}] = {choices(value, verbatim=section == 'translations')}"
            for role, value in sections[section].items()
        )
        lines.append(f"#define {identifier(section)}_BY_ROLE {roles}")
    layouts = ", ".join(map(choices, sections["headerless"].values()))
    lines.append(f"#define HEADERLESS_LAYOUTS {layouts}")
    for key, value in sections["words"].items():
        lines.append(f"#define {identifier(key)}_WORDS {choices(value)}")
    Path(output).write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
