#!/usr/bin/env bash
# How the first release of state format 2 wrote written/, on 2026-12-31 in /srv/sluice. Never write that folder again.
# It has what release-1 lacks: persons, quotas, a pool, dead numbers, DND listings, users and pending withdrawals.
set -euo pipefail
export SLUICE_USER=operator

cat >sluice.yaml <<'END'
state: state
timezone: UTC
http: {users: users.yaml}
sinks: {crm: {url: "sqlite:crm.db"}}
defaults:
  phone: {country: CN}
  deliver: {sink: crm, table: calls}
profiles:
  nps:
    person: customer
    sample: {by: [province], size: 4, per: month}
    split: {cati: 3, web: 1}
    expect: {senders: [gd, sh], every: month, by: 5}
    report: {metrics: [{name: shops, distinct: shop}]}
  plain: {deliver: {sink: crm, table: others}}
END
list() {
  echo phone,customer,province,shop
  for i in $(seq "$1" "$2"); do echo "$((13800200000 + i)),C$i,广东,shop $((i % 3))"; done
}
numbers() { echo phone && printf '%s\n' "$@"; }

list 1 10 | sluice run - --format csv --profile nps --sender gd --batch sampled
sluice batch export sampled drawn.csv --rows ok
mapfile -t drawn < <(tail -n +2 drawn.csv | cut -d, -f1)
printf 'phone,result\n%s,invalid\n%s,free\n%s,contacted\n%s,dnd\n' "${drawn[@]}" |
  sluice results import - --format csv --batch sampled --outcome-column result
sluice batch top-up sampled --batch topped-up

list 21 26 | sluice run - --format csv --profile plain --batch plain
numbers 1390000000{1..5} | sluice dnd import - --format csv --source registry --sync
numbers 1390000000{1..4} 13800200021 | sluice dnd import - --format csv --source registry --sync
sluice dnd add 13900000001 --until 2027-03-31 --reason hotline
numbers 13800200022 | sluice dnd import - --format csv --reason "the wrong file"
sluice dnd add --person C99 --reason "no number yet"
sluice erase 13800200023
echo 'a password for tests' | sluice user add desk --role care

sluice sink pause crm
sluice dnd add 13800200024 --reason "while paused" || [[ $? == 1 ]]
sluice backup backup.zip
rm -r drawn.csv state/reserve # sluice makes its reserve again
