"""Sends a CSV file's rows to sluice as JSON, with confluent-kafka.

python send_rows.py BROKERS TOPIC PROFILE BATCH FILE
"""

import csv
import json
import sys

from confluent_kafka import Producer


def main(brokers: str, topic: str, profile: str, batch: str, path: str) -> None:
    # Without idempotence, a retry could repeat a row. sluice would then refuse the batch for its count.
    producer = Producer({"bootstrap.servers": brokers, "enable.idempotence": True})
    failures: list[object] = []

    def send(value: bytes, **headers: str) -> None:
        while len(producer) > 10_000:
            producer.poll(0.1)
        producer.produce(
            topic,
            value,
            key=batch,  # one key means one partition, so the end record comes after the rows
            headers={"profile": profile, "batch": batch, **headers},
            on_delivery=lambda error, _: failures.append(error) if error else None,
        )

    rows = 0
    with open(path, encoding="utf-8-sig", newline="") as file:
        for row in csv.DictReader(file):
            send(json.dumps(row, ensure_ascii=False).encode())
            rows += 1
    send(b"", kind="end", rows=str(rows))
    producer.flush()
    if failures:
        sys.exit(f"{len(failures)} records were not sent: {failures[0]}")


if __name__ == "__main__":
    main(*sys.argv[1:])
