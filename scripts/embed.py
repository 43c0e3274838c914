"""Write text files as a C array of `struct embedded`: embed.py OUTPUT ARRAY FILE..."""

import sys
from pathlib import Path


def literal(data: bytes) -> str:
    lines = data.splitlines(keepends=True)
    return "\n".join('"' + "".join(f"\\{byte:03o}" for byte in line) + '"' for line in lines)


def main() -> None:
    output, array, *names = sys.argv[1:]
    entries = [
        f'{{"{path.stem}",\n{literal(path.read_bytes())}}},\n' for path in sorted(map(Path, names))
    ]
    head = f'#include "base/embedded.h"\nconst struct embedded {array}[] = {{\n'
    Path(output).write_text(head + "".join(entries) + "{0}};\n")


if __name__ == "__main__":
    main()
