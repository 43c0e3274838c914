"""The switches of tests/faults/disk.c, a disk that fails on request."""

import ctypes
import mmap
import os
from pathlib import Path

import pytest
from harness import BINARY

LIBRARY = Path(BINARY).parent / "tests/faults/libdisk.so"
SWITCHES = "calls faults fail_at fail_every cut_at full stuck keeps_synced"
SECTOR_BYTES = 4096


class Disk(ctypes.Structure):
    """A process that is given `env` writes its database to it."""

    _fields_ = tuple((name, ctypes.c_longlong) for name in SWITCHES.split())

    @classmethod
    def create(cls, folder):
        if not LIBRARY.exists():
            pytest.skip(f"{LIBRARY} has not been built")
        with (folder / "switches").open("w+b") as file:
            file.truncate(ctypes.sizeof(cls))
            disk = cls.from_buffer(mmap.mmap(file.fileno(), 0))
        disk.env = os.environ | {
            "LD_PRELOAD": str(LIBRARY),
            "CANDLED_DISK": file.name,
            "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
        }
        return disk


def lose_power(database, rng):
    """Undoes what was not synced: all, or sectors at random. Returns whether there was any."""
    share_lost = rng.choice([1, 0.5, 0.05])
    lost = False
    Path(f"{database}-shm").unlink(missing_ok=True)
    for path in filter(Path.exists, (Path(f"{database}{end}") for end in ("", "-wal", "-journal"))):
        copy = Path(f"{path}.synced")
        written, synced = path.read_bytes(), copy.read_bytes() if copy.exists() else b""
        length = len(synced if rng.random() < share_lost else written)
        left = b"".join(
            (synced if rng.random() < share_lost else written)[at : at + SECTOR_BYTES].ljust(
                SECTOR_BYTES, b"\0"
            )
            for at in range(0, length, SECTOR_BYTES)
        )[:length]
        lost |= left != written
        path.write_bytes(left)
        copy.write_bytes(left)
    return lost
