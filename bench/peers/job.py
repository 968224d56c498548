"""What the peers share: the job's files, the cleaning rules and the clock.

A peer runs in a folder that `go run ./bench` has prepared. It does only the
cleaning that the generated phones need, and compares regions as they are
spelt, so it has less to do than sluice.
"""

import os
import sys
import time
from collections.abc import Callable
from datetime import date
from pathlib import Path

FORMAT = sys.argv[2]  # of the batch
COOLDOWN_DAYS = 90
PLAIN_MOBILE = r"^1[3-9][0-9]{9}$"
NOISE = r"\.0$|[ ().-]"
DIALLING_PREFIX = r"^(\+86|0086)?0?"
RIGHT_LENGTH = r"^((10|2[0-9])[0-9]{8}|1[1-9][0-9]{9}|[03-9][0-9]{9,10})$"
UNUSED_RANGE = r"^(0|11|12)"

Audit = Callable[[list[str], str, str], None]


def recent_contacts() -> list[str]:
    """Return the files of the batches that are inside the cool-down."""
    today = date.fromisoformat(sys.argv[1])
    return [
        str(path)
        for path in Path("contacts").iterdir()
        if abs((today - date.fromisoformat(path.name[:10])).days) < COOLDOWN_DAYS
    ]


def sync(*outputs: str) -> None:
    """Make files durable. An output may be a folder."""
    for output in map(Path, outputs):
        for part in output.iterdir() if output.is_dir() else [output]:
            with open(part, "rb+") as file:
                os.fsync(file.fileno())


def run(name: str, audit: Audit) -> None:
    """Time audit(contact files, tagged file, released file), durably."""
    start = time.perf_counter()
    outputs = f"{name}.parquet", f"{name}-released.parquet"
    audit(recent_contacts(), *outputs)
    sync(*outputs)
    print(f"{time.perf_counter() - start:.6f}s")
