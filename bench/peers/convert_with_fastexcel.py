"""A workbook to Parquet, read by calamine. Every column is text, as in sluice."""

import sys
import time

import fastexcel
import polars as pl


def main() -> None:
    start = time.perf_counter()
    sheet = fastexcel.read_excel(sys.argv[1]).load_sheet(0, dtypes="string")
    pl.DataFrame(sheet).write_parquet(sys.argv[2], compression="snappy")
    print(f"{time.perf_counter() - start:.6f}s")


if __name__ == "__main__":
    main()
