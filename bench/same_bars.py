"""same_bars.py OURS.db THEIRS INTERVALS: fails unless a peer gave the same bars as candled.

It runs in the peers' environment. THEIRS is an OUTPUT of peers.py.
"""

import json
import sys
from pathlib import Path
from typing import Any

from peers import COLUMNS


def read(path: str, source: str) -> Any:
    import polars as pl
    from adbc_driver_sqlite.dbapi import connect

    if not path.endswith(".db"):
        return pl.DataFrame(json.loads(Path(path).read_text()), schema=COLUMNS, orient="row")
    with connect(path) as connection, connection.cursor() as cursor:
        cursor.execute(f"SELECT {', '.join(COLUMNS)} FROM {source}")
        return pl.from_arrow(cursor.fetch_arrow_table())


def main() -> None:
    from polars.testing import assert_frame_equal

    ours, theirs, intervals = sys.argv[1:]
    for interval in intervals.split(","):
        left = read(ours, f"bars WHERE interval = '{interval}'").sort(COLUMNS[:2])
        right = read(theirs, f'"{interval}"').sort(COLUMNS[:2])
        # Peers sum volumes as doubles, and one of them parses prices to within a bit.
        assert_frame_equal(left, right, check_dtypes=False, rel_tol=1e-9, abs_tol=0)


if __name__ == "__main__":
    main()
