# shellcheck shell=bash
# A PostgreSQL of our own on loopback, for the conformance suite. Source this, and call start_postgres.

postgres_home=

find_postgres() { find /usr/lib/postgresql -name initdb -printf '%h\n' 2>/dev/null | sort -V | tail -1; }

start_postgres() {
  local bin port as_owner=
  if [[ -z $(find_postgres || true) ]]; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq -y postgresql >/dev/null
  fi
  bin=$(find_postgres)
  port=$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
  postgres_home=$(mktemp -d /tmp/sluice-postgres.XXXXXX)
  if ((EUID == 0)); then # the server refuses to run as root
    chown postgres "$postgres_home"
    as_owner="runuser -u postgres --"
  fi
  (cd "$postgres_home" && $as_owner "$bin/initdb" --username postgres --auth trust --encoding UTF8 --no-locale --no-sync data >/dev/null)
  # The tests kill the server and never the machine, so its writes need not reach the disk.
  printf "fsync = off\nlisten_addresses = '127.0.0.1'\nport = %d\nunix_socket_directories = ''\n" "$port" >>"$postgres_home/data/postgresql.conf"
  pg_ctl="cd $postgres_home && $as_owner $bin/pg_ctl --silent --pgdata data --log log --mode immediate"
  sh -c "$pg_ctl start"
  export PATH="$bin:$PATH" SLUICE_TEST_POSTGRES_URL="postgres://postgres@127.0.0.1:$port/postgres" SLUICE_TEST_POSTGRES_RESTART="$pg_ctl restart"
}

stop_postgres() {
  if [[ -n $postgres_home ]]; then
    sh -c "${pg_ctl:-:} stop" || true
    rm -rf "$postgres_home"
  fi
}
