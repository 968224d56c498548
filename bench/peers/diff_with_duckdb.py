"""The difference of two snapshots as one full outer join. It does not look for repeated keys."""

import time

import duckdb

VALUES = ["phone", "province", "area_code", "channel", "name", "served", "amount"]


def main() -> None:
    start = time.perf_counter()
    database = duckdb.connect()
    database.execute("SET preserve_insertion_order = false; SET enable_progress_bar = false")
    shown = ", ".join(f"if(n.id IS NULL, o.{name}, n.{name}) AS {name}" for name in VALUES)
    differs = " OR ".join(f"o.{name} IS DISTINCT FROM n.{name}" for name in VALUES)
    database.execute(f"""
        COPY (
            SELECT coalesce(n.id, o.id) AS id, {shown},
                CASE WHEN o.id IS NULL THEN 'insert'
                    WHEN n.id IS NULL THEN 'delete' ELSE 'update' END AS change
            FROM 'old.parquet' o FULL OUTER JOIN 'new.parquet' n ON o.id = n.id
            WHERE o.id IS NULL OR n.id IS NULL OR {differs}
        ) TO 'duckdb.parquet'
    """)
    print(f"{time.perf_counter() - start:.6f}s")


if __name__ == "__main__":
    main()
