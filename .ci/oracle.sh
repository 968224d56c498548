# shellcheck shell=bash
# seerdb, a server for Oracle's protocol, on loopback. It keeps its tables in the PostgreSQL of postgres.sh.
# Source this, and call start_seerdb after start_postgres.

seerdb_pid=

start_seerdb() {
  local log=$1 port
  if ! psql -XAtc "SELECT 1 FROM pg_available_extensions WHERE name = 'orafce'" "$SLUICE_TEST_POSTGRES_URL" | grep -q 1; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends \
      "postgresql-$(psql -XAtc "SELECT current_setting('server_version_num')::int / 10000" "$SLUICE_TEST_POSTGRES_URL")-orafce" >/dev/null
  fi
  psql -Xqc 'CREATE DATABASE seerdb' "$SLUICE_TEST_POSTGRES_URL"
  psql -Xqc 'CREATE EXTENSION orafce' "${SLUICE_TEST_POSTGRES_URL%/*}/seerdb"
  port=$(free_port)
  MIRROR_USERS=sluice:secret python "$(dirname "${BASH_SOURCE[0]}")/oracle/server.py" --host 127.0.0.1 --port "$port" --encryption accepted \
    postgres --presents 12.1 "${SLUICE_TEST_POSTGRES_URL%/*}/seerdb" >"$log" 2>&1 &
  seerdb_pid=$!
  until (: <>"/dev/tcp/127.0.0.1/$port") 2>/dev/null; do
    kill -0 "$seerdb_pid" || { cat "$log"; return 1; }
    sleep 0.2
  done
  export SLUICE_TEST_SEERDB_URL=oracle://sluice:secret@127.0.0.1:$port/XE
}

stop_seerdb() {
  if [[ -n $seerdb_pid ]]; then
    kill "$seerdb_pid" || true
    seerdb_pid=
  fi
}
