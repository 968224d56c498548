"""Tagged Parquet as other programs see it. TestOtherReaders runs this, with sluice on the path."""

import datetime
import decimal
import os
import re
import subprocess
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

AUDIT = ["audit_phone", "audit_tags", "audit_ok"]
ROWS = 3000
SAMPLES = os.environ.get("SLUICE_TEST_PARQUET_FILES")


def tag(source, *flags):
    out = source.with_name("tagged.parquet")
    state = source.with_name("state")
    command = ["sluice", "run", source, "--country=CN", "--state", state, "--out", out]
    subprocess.run([*command, *flags], check=True)
    return out


def batch():
    """Every tenth row has no phone, and none but those is tagged."""
    rows = range(ROWS)
    start = datetime.datetime(2026, 6, 1, tzinfo=datetime.UTC)
    return pa.table(
        {
            "phone": [f"138{i:08}" if i % 10 else None for i in rows],
            "name": [f"名{i % 7}" if i % 3 else None for i in rows],
            "amount": [decimal.Decimal(i) / 100 for i in rows],
            "served": pa.array(
                [start + datetime.timedelta(minutes=i) for i in rows],
                pa.timestamp("us", "Asia/Shanghai"),
            ),
            "calls": [[{"n": n} for n in range(i % 3)] if i % 5 else None for i in rows],
        }
    )


def with_duckdb(table, path):
    duckdb.from_arrow(table).write_parquet(str(path))


WRITERS = {
    "pyarrow": pq.write_table,
    "no statistics": lambda t, p: pq.write_table(t, p, write_statistics=False, row_group_size=700),
    "page index": lambda t, p: pq.write_table(
        t, p, write_page_index=True, data_page_version="2.0", compression="zstd", data_page_size=512
    ),
    "polars": lambda t, p: pl.from_arrow(t).write_parquet(p),
    "polars without statistics": lambda t, p: pl.from_arrow(t).write_parquet(p, statistics=False),
    "duckdb": with_duckdb,
}
READERS = {
    "pyarrow": pq.read_table,
    "polars": lambda p: pl.read_parquet(p).to_arrow(),
    "duckdb": lambda p: duckdb.read_parquet(str(p)).to_arrow_table(),
}


@pytest.fixture(params=WRITERS)
def source(request, tmp_path):
    path = tmp_path / "batch.parquet"
    WRITERS[request.param](batch(), path)
    return path


def test_input_is_unchanged_and_verdicts_follow(source):
    out = tag(source)
    for read in READERS.values():
        tagged = read(out)
        assert tagged.drop_columns(AUDIT).equals(read(source))
        assert tagged.select(AUDIT).to_pydict() == {
            "audit_phone": [f"+86138{i:08}" if i % 10 else None for i in range(ROWS)],
            "audit_tags": [None if i % 10 else "missing" for i in range(ROWS)],
            "audit_ok": [i % 10 != 0 for i in range(ROWS)],
        }


def test_filters_for_nulls(source):
    out = tag(source)
    for column, nulls in {"phone": 300, "name": 1000, "audit_phone": 300, "audit_tags": 2700}.items():
        assert pq.read_table(out, filters=pa.compute.field(column).is_null()).num_rows == nulls
        assert pl.scan_parquet(out).filter(pl.col(column).is_null()).collect().height == nulls
        assert len(duckdb.read_parquet(str(out)).filter(f"{column} is null")) == nulls


def test_chosen_rows_keep_their_values(source):
    out = tag(source, "--rows=ok")
    for read in READERS.values():
        wanted = [row for row in read(source).to_pylist() if row["phone"]]
        assert read(out).drop_columns(AUDIT).to_pylist() == wanted


def samples():
    return sorted(Path(SAMPLES).glob("*.parquet")) if SAMPLES else []


@pytest.mark.parametrize("sample", samples(), ids=lambda path: path.name)
def test_sample_is_carried_whole_or_refused(sample, tmp_path):
    """With any column taken for the phone, nearly all rows fail, and so are rewritten."""
    out = tmp_path / "tagged.parquet"
    command = ["sluice", "run", sample, "--country=CN", "--state", tmp_path / "state", "--out", out]
    listing = subprocess.run([*command, "--phone-column=?"], capture_output=True, text=True, check=False)
    columns = re.findall(r'"([^"]+)"', listing.stderr)[1:]
    assert columns
    for column in columns:
        done = subprocess.run([*command, "--phone-column", column], capture_output=True, check=False)
        if done.returncode == 0:
            break
        assert done.returncode == 3
        assert b"damaged" not in done.stderr
    else:
        assert not out.exists()
        assert re.search(b"nested|no column|holds", done.stderr)
        return
    before, tagged = pq.read_table(sample), pq.read_table(out)
    assert values(tagged.drop_columns(AUDIT)) == values(before)
    subprocess.run([*command, "--phone-column", column, "--rows=failed"], check=True)
    failed = before.filter(pa.compute.invert(tagged["audit_ok"]))
    assert values(pq.read_table(out).drop_columns(AUDIT)) == values(failed)


def values(table):
    """As text, since a NaN does not equal itself."""
    return repr(table.to_pydict())
