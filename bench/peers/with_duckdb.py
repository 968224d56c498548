"""The benchmark's job in DuckDB."""

import duckdb

import job

# Only odd cells are cleaned, and only the narrow verdicts are sorted.
VERDICTS = f"""
create temp table verdicts as
with cleaned as (
    select row, province, area_code,
        coalesce(regexp_matches(phone, '{job.PLAIN_MOBILE}'), false) as plain,
        case when plain then phone else regexp_replace(regexp_replace(
            translate(coalesce(phone, ''), '０１２３４５６７８９', '0123456789'),
            '{job.NOISE}', '', 'g'), '{job.DIALLING_PREFIX}', '') end as text
    from numbered
), numbers as materialized (
    select row, province, area_code,
        case when plain then null
            when text = '' then 'missing'
            when regexp_matches(text, '[^0-9]') then 'digits'
            when not regexp_matches(text, '{job.RIGHT_LENGTH}') then 'length'
            when regexp_matches(text, '{job.UNUSED_RANGE}') then 'prefix' end as fault,
        case when fault is null then text::bigint end as national,
        national >= 10000000000 as long,
        national + if(long, 8600000000000, 860000000000) as number,
        national // if(long, 100000000, 10000000) as lead,
        case when long and lead < 200 then national // 10000
            when lead < 300 then lead // 10 else lead end as prefix
    from cleaned
), repeated as (
    select number, min(row) as first_row from numbers
    group by number having count(*) > 1
), dnd as (
    select phone from 'dnd.parquet' semi join numbers on phone = number
), recent as (
    select phone from read_parquet($contacts) semi join numbers on phone = number
), checked as (
    select row, number, fault, concat_ws(',',
        if(r.province != n.province or r.area_code != n.area_code, 'region', null),
        if(row > first_row, 'duplicate', null),
        if(number in (from dnd), 'dnd', null),
        if(number in (from recent), 'recent', null)) as blocking,
        if(number is not null and r.prefix is null, 'region_unknown', null) as warning
    from numbers n
    left join repeated using (number)
    left join read_csv('regions.csv', auto_detect = false, header = true, columns =
        {{prefix: bigint, province: varchar, area_code: varchar}}) r using (prefix)
)
select number,
    nullif(concat_ws(',', fault, warning, nullif(blocking, '')), '') as audit_tags,
    fault is null and blocking = '' as audit_ok
from checked order by row
"""

FROM_PARQUET = """
create temp view batch as from 'batch.parquet';
create temp view numbered as
select file_row_number as row, * from read_parquet('batch.parquet', file_row_number = true)
"""

# Text is parsed once. Every column is text, as in sluice.
FROM_CSV = """
create temp table batch as from read_csv('batch.csv', header = true, all_varchar = true);
create temp view numbered as select rowid as row, * from batch
"""

FROM_JSON = """
create temp table batch as from read_ndjson('batch.jsonl', columns = {
    id: varchar, phone: varchar, province: varchar, area_code: varchar,
    channel: varchar, name: varchar, served: varchar, amount: varchar});
create temp view numbered as select rowid as row, * from batch
"""


def audit(contacts: list[str], tagged: str, released: str) -> None:
    with duckdb.connect() as db:
        db.execute("set enable_progress_bar = false")
        db.execute({"parquet": FROM_PARQUET, "json": FROM_JSON, "csv": FROM_CSV}[job.FORMAT])
        db.execute(VERDICTS, {"contacts": contacts})
        db.sql(
            "select b.*, '+' || number as audit_phone, audit_tags, audit_ok"
            " from batch b positional join verdicts"
        ).write_parquet(tagged)
        db.sql("select number as phone from verdicts where audit_ok").write_parquet(released)


if __name__ == "__main__":
    job.run("duckdb", audit)
