# shellcheck shell=bash
# A PostgreSQL of our own on loopback, and a PgBouncer in front of it, for the conformance suite. Source this, and call start_postgres.

postgres_home=

find_postgres() { find /usr/lib/postgresql -name initdb -printf '%h\n' 2>/dev/null | sort -V | tail -1; }

free_port() { python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'; }

start_postgres() {
  local bin port as_owner=
  if [[ -z $(find_postgres || true) || ! -x /usr/sbin/pgbouncer ]]; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq -y postgresql pgbouncer >/dev/null
  fi
  bin=$(find_postgres)
  port=$(free_port)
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
  start_pgbouncer "$port" "$as_owner"
}

# The tests know these databases by name.
start_pgbouncer() {
  local server="host=127.0.0.1 port=$1" as_owner=$2 port
  port=$(free_port)
  echo '"postgres" "secret"
"no_role" "secret"' >"$postgres_home/users.txt"
  cat >"$postgres_home/pgbouncer.ini" <<END
[databases]
postgres = $server
by_statement = $server dbname=postgres pool_mode=statement
to_disable = $server dbname=postgres
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = $port
unix_socket_dir =
pool_mode = transaction
server_round_robin = 1
server_login_retry = 1
auth_type = scram-sha-256
auth_file = $postgres_home/users.txt
admin_users = postgres
logfile = $postgres_home/pgbouncer.log
pidfile = $postgres_home/pgbouncer.pid
END
  (cd "$postgres_home" && $as_owner /usr/sbin/pgbouncer --daemon --quiet pgbouncer.ini)
  export SLUICE_TEST_PGBOUNCER_URL="postgres://postgres:secret@127.0.0.1:$port/postgres"
}

stop_postgres() {
  if [[ -n $postgres_home ]]; then
    if [[ -s $postgres_home/pgbouncer.pid ]]; then
      kill -QUIT "$(<"$postgres_home/pgbouncer.pid")" || true
    fi
    sh -c "${pg_ctl:-:} stop" || true
    rm -rf "$postgres_home"
  fi
}
