"""The benchmark's job in Polars."""

from typing import NamedTuple

import polars as pl

import job


class State(NamedTuple):
    """What a batch is checked against."""

    regions: pl.LazyFrame
    dnd: pl.LazyFrame
    contacts: pl.LazyFrame


def scan_state(contacts: list[str]) -> State:
    schema = {"prefix": pl.Int64, "province": pl.String, "area_code": pl.String}
    regions = pl.scan_csv("regions.csv", schema=schema)
    return State(regions, pl.scan_parquet("dnd.parquet"), pl.scan_parquet(contacts))


def read_numbers(batch: pl.DataFrame) -> pl.DataFrame:
    """Return each row's national number, or its fault. Only odd cells are cleaned."""
    plain = batch["phone"].str.contains(job.PLAIN_MOBILE).fill_null(False)
    odd_rows = (~plain).arg_true()
    text = pl.col("phone")
    fault = (
        pl.when(text == "")
        .then(pl.lit("missing"))
        .when(text.str.contains("[^0-9]"))
        .then(pl.lit("digits"))
        .when(~text.str.contains(job.RIGHT_LENGTH))
        .then(pl.lit("length"))
        .when(text.str.contains(job.UNUSED_RANGE))
        .then(pl.lit("prefix"))
    )
    odd = (
        batch["phone"]
        .gather(odd_rows)
        .fill_null("")
        .str.normalize("NFKC")
        .str.replace_all(job.NOISE, "")
        .str.replace(job.DIALLING_PREFIX, "")
        .to_frame()
        .select(
            national=pl.when(fault.is_null()).then(text.cast(pl.Int64, strict=False)),
            fault=fault,
        )
    )
    no_faults = pl.repeat(None, batch.height, dtype=pl.String, eager=True)
    return pl.DataFrame(
        {
            "national": batch["phone"].cast(pl.Int64, strict=False).scatter(odd_rows, odd["national"]),
            "fault": no_faults.scatter(odd_rows, odd["fault"]),
        }
    )


def audit(contacts: list[str], tagged: str, released: str) -> None:
    if job.FORMAT == "csv":  # every column is text, as in sluice
        batch = pl.read_csv("batch.csv", infer_schema=False)
    else:
        batch = pl.read_parquet("batch.parquet")
    audit_batch(batch, scan_state(contacts), tagged, released)


def audit_batch(batch: pl.DataFrame, state: State, tagged: str, released: str) -> pl.DataFrame:
    """Write both files, and return the new contacts."""
    national, number = pl.col("national"), pl.col("number")
    long = national >= 10**10
    lead = pl.when(long).then(national // 10**8).otherwise(national // 10**7)
    rows = read_numbers(batch).with_columns(
        batch["province"],
        batch["area_code"],
        number=national + pl.when(long).then(86 * 10**11).otherwise(86 * 10**10),
        prefix=pl.when(long & (lead < 200))
        .then(national // 10**4)
        .when(lead < 300)
        .then(lead // 10)
        .otherwise(lead),
    )

    def listed_in(numbers: pl.LazyFrame) -> pl.Expr:
        wanted = rows.lazy().select(phone=number)
        hits = numbers.join(wanted, on="phone", how="semi").collect()
        return number.is_in(hits["phone"].implode())

    blocking = {
        "region": (pl.col("province") != pl.col("province_right"))
        | (pl.col("area_code") != pl.col("area_code_right")),
        "duplicate": number.is_not_null() & ~number.is_first_distinct(),
        "dnd": listed_in(state.dnd),
        "recent": listed_in(state.contacts),
    }
    unknown = number.is_not_null() & pl.col("province_right").is_null()
    names = ["region_unknown", *blocking]
    texts = pl.Series(
        [
            ",".join(name for bit, name in enumerate(names) if mask >> bit & 1) or None
            for mask in range(1 << len(names))
        ]
    )
    found = pl.sum_horizontal(
        check.fill_null(False).cast(pl.UInt32) * (1 << bit)
        for bit, check in enumerate([unknown, *blocking.values()])
    )
    verdicts = (
        rows.lazy()
        .join(state.regions, on="prefix", how="left", maintain_order="left")
        .with_columns(found=found)
        .select(
            number,
            audit_phone="+" + number.cast(pl.String),
            audit_tags=pl.coalesce("fault", pl.lit(texts).gather(pl.col("found"))),
            audit_ok=number.is_not_null() & (pl.col("found") < 2),
        )
        .collect()
    )
    batch.hstack(verdicts.drop("number")).write_parquet(tagged, compression="snappy")
    contacts = verdicts.filter("audit_ok").select(phone=number)
    contacts.write_parquet(released, compression="snappy")
    return contacts


if __name__ == "__main__":
    job.run("polars", audit)
