"""Batches in turn, as a warm service would audit them: with the state in memory, and after a dry run."""

import sys
import time

import polars as pl

import job
from with_polars import State, audit_batch, scan_state


def main() -> None:
    state = State(*(part.collect().lazy() for part in scan_state(job.recent_contacts())))
    audit_batch(pl.read_parquet("batch.parquet"), state, "polars.parquet", "polars-released.parquet")
    start = time.perf_counter()
    for name in sys.argv[3:]:
        outputs = f"polars-{name}", f"polars-released-{name}"
        released = audit_batch(pl.read_parquet(name), state, *outputs)
        job.sync(*outputs)
        state = state._replace(contacts=pl.concat([state.contacts, released.lazy()]))
    print(f"{time.perf_counter() - start:.6f}s")


if __name__ == "__main__":
    main()
