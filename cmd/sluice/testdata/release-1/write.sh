#!/usr/bin/env bash
# How the first release wrote written/, on 2026-12-27 in /srv/sluice. Never write that folder again:
# later releases must open it as it is. One that stores something new gets a folder of its own.
set -euo pipefail
export SLUICE_USER=operator

cat >sluice.yaml <<'END'
state: state
timezone: UTC
sinks:
  crm: {url: "sqlite:crm.db"}
  spare: {url: "sqlite:spare.db"}
defaults:
  phone: {country: CN}
  hold_above: 0.9
  deliver: {sink: crm, table: calls}
  report: {by: channel, metrics: [{name: spent, sum: amount}]}
profiles: {nps: {}}
END
list() {
  echo phone,name,channel,amount
  for i in $(seq "$1" "$2"); do echo "138$((10000000 + i * 37)),name $i,$([[ $((i % 3)) == 0 ]] && echo web || echo cati),$((i % 7))"; done
}

list 1 300 | sluice history import - --format csv --batch history --date 2026-11-01
sluice dnd add 13810011137 --reason "asked by phone"
sluice dnd add 13810011174 13900000001 --until 2027-03-31
sluice dnd remove 13900000001
{ list 299 320; list 320 320 | tail -1; echo "138,short,web,1"; } >main.csv
sluice run main.csv --batch main
for i in 1 2 3 4 5 6 7 8; do # enough for a merge
  list "40$i" "40$i" | sluice run - --format csv --batch "small-$i"
done
list 500 502 | sluice run - --format csv --batch replaced
list 502 504 | sluice run - --format csv --batch replaced --replace --contacts free
list 600 601 | sluice run - --format csv --batch undone
sluice batch undo undone --contacts free
list 1 5 | sluice run - --format csv --batch held || [[ $? == 4 ]]
sluice dnd add 13810011211 --reason "after delivery"
sluice erase 13810011248
printf 'phone,result\n13810011285,contacted\n13810011322,free\n13810011359,dnd\n' |
  sluice results import - --format csv --batch main --outcome-column result

python3 -c 'import sqlite3; sqlite3.connect("crm.db").execute("CREATE UNIQUE INDEX one_name ON calls (name)")'
printf 'phone,name,channel,amount\n13700000001,twin,web,1\n13700000002,twin,web,1\n' | sluice run - --format csv --batch twins || [[ $? == 1 ]]
sluice sink rate spare 1234
sluice sink pause crm
list 700 702 | sluice run - --format csv --batch waiting --timeout 1s || [[ $? == 1 ]]
sluice backup backup.zip
rm main.csv
