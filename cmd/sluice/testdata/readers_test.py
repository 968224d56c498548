"""Files as other programs write and see them. TestOtherReaders runs this, with sluice on the path."""

import datetime
import decimal
import json
import os
import re
import subprocess
from pathlib import Path

import duckdb
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.feather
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
    "pandas": lambda t, p: t.to_pandas().to_parquet(p),
    "int96": lambda t, p: pq.write_table(t, p, flavor="spark"),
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


def convert(*arguments):
    return subprocess.run(["sluice", "convert", *arguments], capture_output=True, text=True, check=False)


def test_nested_columns_go_to_arrow_and_json(source):
    wanted = [row["calls"] for row in batch().to_pylist() if row["phone"]]
    arrow, lines = source.with_name("ok.arrow"), source.with_name("ok.jsonl")
    tag(source, "--rows=ok", "--out", arrow)
    assert pa.feather.read_table(arrow)["calls"].to_pylist() == wanted
    tag(source, "--rows=ok", "--out", lines)
    assert [json.loads(line)["calls"] for line in lines.read_text().splitlines()] == wanted


def test_renamed_columns_keep_their_types(source):
    config = source.with_name("sluice.yaml")
    config.write_text("defaults: {rename: {served: 时间, CALLS: tries}}")
    out = tag(source, "--config", config)
    for read in READERS.values():
        wanted = read(source).rename_columns(["phone", "name", "amount", "时间", "tries"])
        assert read(out).drop_columns(AUDIT).equals(wanted)


def flat():
    moment = datetime.datetime(2026, 6, 30, 9, 30, 5)  # noqa: DTZ001
    values = {
        pa.int8(): -8,
        pa.uint16(): 65535,
        pa.uint32(): 2**32 - 1,
        pa.int64(): -(2**63),
        pa.uint64(): 2**64 - 1,
        pa.float32(): 0.5,
        pa.float64(): 0.1,
        pa.bool_(): True,
        pa.decimal128(20, 10): decimal.Decimal("-0.0000000001"),
        pa.large_string(): "=𠮷, more than twelve bytes",
        pa.dictionary(pa.int8(), pa.string()): "007",
        pa.binary(): b"\xff\x00",
        pa.date32(): moment.date(),
        pa.time64("ns"): moment.time(),
        pa.timestamp("s"): moment,
        pa.timestamp("ns", "Asia/Shanghai"): moment.replace(tzinfo=datetime.UTC),
        pa.null(): None,
    }
    return pa.table({str(kind): pa.array([None, value] * 5, kind) for kind, value in values.items()})


def as_stream(table, path):
    with pa.ipc.new_stream(str(path), table.schema) as writer:
        writer.write_table(table, max_chunksize=3)


@pytest.mark.parametrize(
    "write",
    [pa.feather.write_feather, as_stream, lambda t, p: pl.from_arrow(t).write_ipc(p, compression="zstd")],
)
def test_arrow_keeps_its_values(write, tmp_path):
    write(flat(), tmp_path / "in.arrow")
    for name, read in {
        "out.parquet": pq.read_table,
        "out.feather": pa.feather.read_table,
        "out.ipc": lambda path: pl.read_ipc(path).to_arrow(),
        "out.arrows": lambda path: pa.ipc.open_stream(str(path)).read_all(),
    }.items():
        assert convert(tmp_path / "in.arrow", tmp_path / name).stderr == ""
        assert read(tmp_path / name).to_pydict() == flat().to_pydict()


def test_excel_in_and_out(tmp_path):
    day = datetime.datetime(2026, 6, 30)  # noqa: DTZ001
    frame = pd.DataFrame(
        {
            "phone": [8613800138000, 13800138001],
            "id": [440101199001011234, 7],
            "amount": [0.1, -2500.0],
            "served": [day, day + datetime.timedelta(hours=9.5)],
            "note": ["=1+1", " a\nb_x0041_ "],
        }
    )
    frame.to_parquet(tmp_path / "in.parquet")
    assert convert(tmp_path / "in.parquet", tmp_path / "out.xlsx").stderr == ""
    book = openpyxl.load_workbook(tmp_path / "out.xlsx")
    first = book.active[2]
    assert [cell.value for cell in first] == [8613800138000, "440101199001011234", 0.1, day, "=1+1"]
    assert first[4].data_type == "s"
    assert convert(tmp_path / "out.xlsx", tmp_path / "back.parquet").stderr == ""
    assert pq.read_table(tmp_path / "back.parquet")["note"].to_pylist() == list(frame["note"])

    book.active["C3"].number_format = "#,##0.00"
    book.active["E2"] = None
    book.active["E3"] = True
    book.active.insert_rows(1, 2)
    book.active["A1"] = "June"
    book.save(tmp_path / "saved.xlsx")
    assert "its header is on line 3" in convert(tmp_path / "saved.xlsx", tmp_path / "saved.csv").stderr
    assert (tmp_path / "saved.csv").read_text().splitlines()[1:] == [
        "8613800138000,440101199001011234,0.1,2026-06-30,",
        "13800138001,7,-2500,2026-06-30 09:30:00,true",
    ]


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


@pytest.mark.parametrize("sample", samples(), ids=lambda path: path.name)
def test_sample_has_the_right_values(sample, tmp_path):
    assert convert(sample, tmp_path / "copy.parquet").stderr == ""
    done = convert(sample, tmp_path / "out.arrow", "--int96=local")  # as pyarrow reads it
    assert done.stderr == ""
    got = pa.feather.read_table(tmp_path / "out.arrow")
    if sample.name == "incorrect_map_schema.parquet":  # pyarrow refuses its optional keys
        wanted = READERS["duckdb"](sample)
    else:
        wanted = pq.read_table(sample, coerce_int96_timestamp_unit="us")
    for column, name in zip(got.columns, wanted.column_names, strict=True):
        if sample.name == "int96_from_spark.parquet":  # pyarrow overflows on the last, of the year 290,000
            assert column[:-1].to_pylist() == wanted[name][:-1].to_pylist()
            assert column[-1].value == 9089380393200000000
        elif sample.name == "nested_structs.rust.parquet":  # its years are too large for Python
            assert column.flatten() == wanted[name].flatten()
        else:
            assert repr(column.to_pylist()) == repr(wanted[name].to_pylist())


def values(table):
    """As text, since a NaN does not equal itself."""
    return repr(table.to_pydict())
