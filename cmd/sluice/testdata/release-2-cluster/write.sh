#!/usr/bin/env bash
# How the first release of state format 2 wrote written/, on 2026-12-31 in /srv/sluice. Never write that folder again.
# It leaves a cluster's store, its topics and the folder of its killed leader. kfake is kfakeMain of faults_test.go.
# If a later kfake cannot read topics/, convert that folder, and keep each record's bytes and offset.
set -euo pipefail
export SLUICE_USER=operator

list() { echo phone && seq -f %.0f "$((13800000000 + $1))" "$((13800000000 + $2))"; }

# These are in the founding snapshot.
printf 'state: state\ntimezone: UTC\ndefaults: {phone: {country: CN}}\n' >sluice.yaml
list 1 3 | sluice run - --format csv --batch before
sluice dnd add 13900000001

cat >>sluice.yaml <<'END'
kafka: {brokers: ["${BROKER}"], topics: []}
cluster: {name: survey, store: store, node: a, advertise: "http://127.0.0.1:1"}
END
mkdir store
export BROKER=127.0.0.1:19555
kfake 19555 topics &
broker=$!
sluice serve --listen 127.0.0.1:0 &
service=$!
until sluice cluster status 2>/dev/null | grep leader >/dev/null; do sleep 0.1; done

# These are only in the changelog.
list 3 6 | sluice run - --format csv --batch after
list 7 8 | sluice run - --format csv --batch undone
sluice batch undo undone --contacts free
sluice dnd add 13800000004
sluice dnd remove 13900000001

kill -9 "$service" "$broker"
wait || true
rm -r state/reserve state/api.sock
