#!/usr/bin/env bash
# How the first release (commit 755b00e) wrote written/, on 2026-12-29 in /srv/sluice, with an empty Kafka at $BROKER.
# It leaves a service that was killed with work at each stage. Never write that folder again.
set -euo pipefail
export SLUICE_USER=operator

cat >sluice.yaml <<'END'
state: state
timezone: UTC
kafka: {brokers: ["${BROKER}"], max_wait: "${MAX_WAIT}"}
inbox: {folder: inbox}
sinks: {crm: {url: "sqlite:crm.db"}}
defaults:
  phone: {country: CN}
  hold_above: 0.9
  deliver: {sink: crm, table: calls}
profiles:
  nps: {}
  late: {region: {province: province, table: regions.csv}}
END
regions() { printf 'prefix,province\n138,44\n' >regions.csv; }
list() { echo phone,province; seq -f %.0f,44 "$((13800000000 + $1))" "$((13800000000 + $2))"; }
drop() { cat >"inbox/$1.csv" && touch "inbox/$1.done"; }
send() { kcat -P -b "$BROKER" -t sluice.in -k "$1" -H "profile=${profile:-nps}" "${@:2}"; }
send_file() { cat >sent && send "$1" -H kind=chunk -H "name=$1.csv" "${@:2}" sent && rm sent; }
await() { until sluice "${@:2}" | grep "$1" >/dev/null; do sleep 0.1; done; }

export MAX_WAIT=1h
regions
list 1 3 | sluice run - --format csv --profile nps --batch 'done'
list 4 5 | sluice run - --format csv --profile nps --batch undone
sluice batch undo undone --contacts free
sluice sink pause crm
sluice serve --listen none &
service=$!
await ready status 2>/dev/null

# Recorded, with the last receipt still owed.
list 10 12 | drop nps/gd-delivering
list 1 2 | drop nps/gd-held
list 20 22 | send_file kafka-delivering -H transfer=first
list 1 3 | send_file kafka-held
for batch in gd-delivering gd-held kafka-delivering kafka-held; do await "$batch" batch list; done

# Not yet whole: half a file, rows without their end, and rows that name no batch.
list 30 32 | head -c 35 | send_file half -H offset=0 -H size=60 -H "sha256=$(list 30 32 | sha256sum | cut -d' ' -f1)"
printf '{"phone": %s, "province": 44}\n' 13800000040 13800000041 | send rows -H batch=rows
printf '{"phone": %s, "province": 44}\n' 13800000050 | send cut

# Whole, and not yet audited: these audits wait to read their region table, which is now a pipe.
rm regions.csv && mkfifo regions.csv
list 60 62 | drop late/gd-claimed
list 70 72 | profile=late send_file kafka-whole
await 'kafka-whole.*for its audit' status
until compgen -G 'inbox/late/_taken/*/gd-claimed.csv' >/dev/null; do sleep 0.1; done
kill -9 "$service"
wait "$service" || true
rm regions.csv && regions
python3 -c 'import sqlite3; db = sqlite3.connect("crm.db"); db.execute("PRAGMA wal_checkpoint"); db.close()'
sluice backup backup.zip
