#!/usr/bin/env bash
# Sends a file to sluice in chunks: kcat.sh BROKERS TOPIC PROFILE BATCH FILE
set -euo pipefail
brokers=$1 topic=$2 profile=$3 batch=$4 file=$5

chunks=$(mktemp -d)
trap 'rm -rf "$chunks"' EXIT
split -a 6 -b 512k "$file" "$chunks/"
size=$(($(wc -c <"$file")))
sha256=$(sha256sum <"$file" | cut -d' ' -f1)

offset=0
for chunk in "$chunks"/*; do
  kcat -P -b "$brokers" -t "$topic" -k "$batch" -H kind=chunk -H "profile=$profile" -H "name=$(basename "$file")" \
    -H "offset=$offset" -H "size=$size" -H "sha256=$sha256" "$chunk"
  offset=$((offset + 512 * 1024))
done
