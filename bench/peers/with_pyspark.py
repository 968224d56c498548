"""The benchmark's job in Spark SQL, which stands for Hive on Spark.

Its session has started, and has done the job once, before the clock starts:
so it is on a cluster that stays up.
"""

import shutil
import sys
from functools import partial

from pyspark.sql import SparkSession

import job

# Only odd cells are cleaned.
NUMBERS = f"""
with cleaned as (
    select *, coalesce(phone rlike r'{job.PLAIN_MOBILE}', false) as plain,
        if(plain, phone, regexp_replace(regexp_replace(
            translate(coalesce(phone, ''), '０１２３４５６７８９', '0123456789'),
            r'{job.NOISE}', ''), r'{job.DIALLING_PREFIX}', '')) as text
    from batch
), judged as (
    select *, case when plain then null
        when text = '' then 'missing'
        when text rlike '[^0-9]' then 'digits'
        when not text rlike r'{job.RIGHT_LENGTH}' then 'length'
        when text rlike r'{job.UNUSED_RANGE}' then 'prefix' end as fault,
        if(fault is null, bigint(text), null) as national
    from cleaned
)
select *, national >= 10000000000 as long,
    national + if(long, 8600000000000, 860000000000) as number,
    national div if(long, 100000000, 10000000) as lead,
    case when long and lead < 200 then national div 10000
        when lead < 300 then lead div 10 else lead end as prefix
from judged
"""

# One shuffle of narrow rows finds the few numbers that anything is wrong with. They are
# broadcast, so the wide rows are never shuffled, and keep their order.
FINDINGS = """
select number, min(row) as first_row, max(dnd) as dnd, max(recent) as recent
from (
    select number, row, false as dnd, false as recent from numbers where number is not null
    union all select phone, null, true, false from dnd
    union all select phone, null, false, true from contacts
)
group by number having count(row) > 1 or count(row) = 1 and count(*) > 1
"""

TAGGED = """
with checked as (
    select /*+ broadcast(f, r) */ n.*, concat_ws(',',
        if(r.province != n.province or r.area_code != n.area_code, 'region', null),
        if(row > first_row, 'duplicate', null),
        if(dnd, 'dnd', null),
        if(recent, 'recent', null)) as blocking,
        if(n.number is not null and r.prefix is null, 'region_unknown', null) as warning
    from numbers n
    left join findings f on f.number = n.number
    left join regions r on r.prefix = n.prefix
)
select id, phone, province, area_code, channel, name, served, amount,
    '+' || number as audit_phone,
    nullif(concat_ws(',', fault, warning, nullif(blocking, '')), '') as audit_tags,
    fault is null and blocking = '' as audit_ok
from checked
"""


def audit(spark: SparkSession, contacts: list[str], tagged: str, released: str) -> None:
    if job.FORMAT == "csv":  # every column is text, as in sluice
        batch = spark.read.csv("batch.csv", header=True)
    else:
        batch = spark.read.parquet("batch.parquet")
    views = {
        "batch": batch.selectExpr("*", "monotonically_increasing_id() as row"),
        "dnd": spark.read.schema("phone long").parquet("dnd.parquet"),
        "contacts": spark.read.schema("phone long").parquet(*contacts),
        "regions": spark.read.csv(
            "regions.csv", "prefix long, province string, area_code string", header=True
        ),
    }
    for name, rows in views.items():
        rows.createOrReplaceTempView(name)
    spark.sql(NUMBERS).createOrReplaceTempView("numbers")
    spark.sql(FINDINGS).createOrReplaceTempView("findings")
    spark.sql(TAGGED).write.parquet(tagged)
    ok = spark.read.parquet(tagged).where("audit_ok")
    ok.selectExpr("bigint(audit_phone) as phone").write.parquet(released)


def main() -> None:
    settings = {
        "spark.master": "local[*]",
        "spark.driver.memory": "6g",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "ERROR",
        "spark.sql.shuffle.partitions": "8",
        "spark.sql.sources.parallelPartitionDiscovery.threshold": "100000",
    }
    spark = SparkSession.builder.config(map=dict(settings)).getOrCreate()
    warm_up = "pyspark-warm.parquet", "pyspark-warm-released.parquet"
    audit(spark, job.recent_contacts(), *warm_up)
    for folder in warm_up:
        shutil.rmtree(folder)
    job.run("pyspark", partial(audit, spark))
    sys.stdout.flush()
    stop(spark)


def stop(spark: SparkSession) -> None:
    """Wait for the JVM to end, or its memory would not count as this process's."""
    jvm = getattr(spark.sparkContext._gateway, "proc")  # noqa: B009
    spark.stop()
    jvm.stdin.close()
    jvm.wait()


if __name__ == "__main__":
    main()
