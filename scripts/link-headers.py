"""Make the only way to a layer's headers: link-headers.py LINK FOLDER [HEADER...]

LINK leads to FOLDER, or is a folder with a link to each HEADER of it.
"""

import shutil
import sys
from pathlib import Path


def main() -> None:
    link, folder = Path(sys.argv[1]), Path(sys.argv[2])
    shutil.rmtree(link.parent, ignore_errors=True)
    for place, target in {link / name: folder / name for name in sys.argv[3:]}.items() or [
        (link, folder)
    ]:
        place.parent.mkdir(parents=True, exist_ok=True)
        place.symlink_to(target)


if __name__ == "__main__":
    main()
