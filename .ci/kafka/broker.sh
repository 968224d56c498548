#!/usr/bin/env bash
# One Apache Kafka broker on loopback, from its Maven artifacts.
#   broker.sh fetch JARS | create JARS HOME | start JARS HOME | stop JARS HOME | restart JARS HOME
# create prints its address. stop is a kill -9.
set -euo pipefail
jars=$2 home=${3:-}

kafka() { exec java -cp "$jars/*" -Xmx1g -XX:+UseSerialGC ${KAFKA_JAVA_OPTIONS--XX:TieredStopAtLevel=1} -Dorg.slf4j.simpleLogger.defaultLogLevel=warn "$@"; }
free_port() { python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'; }

create() {
  local port controller
  port=$(free_port) controller=$(free_port)
  mkdir -p "$home"
  echo "$port" >"$home/port"
  cat >"$home/server.properties" <<PROPERTIES
process.roles=broker,controller
node.id=1
controller.quorum.voters=1@127.0.0.1:$controller
controller.listener.names=CONTROLLER
listeners=PLAINTEXT://127.0.0.1:$port,CONTROLLER://127.0.0.1:$controller
advertised.listeners=PLAINTEXT://127.0.0.1:$port
log.dirs=$home/data
offsets.topic.replication.factor=1
offsets.topic.num.partitions=2
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=2
group.initial.rebalance.delay.ms=0
broker.heartbeat.interval.ms=500
broker.session.timeout.ms=4000
PROPERTIES
  (kafka kafka.tools.StorageTool format -t c2x1aWNlLXRlc3QtYnJvaw -c "$home/server.properties") >"$home/log" 2>&1
  echo "127.0.0.1:$port"
}

start() {
  (kafka kafka.Kafka "$home/server.properties") >>"$home/log" 2>&1 </dev/null &
  echo $! >"$home/pid"
  for _ in $(seq 600); do
    if (: <>"/dev/tcp/127.0.0.1/$(<"$home/port")") 2>/dev/null; then return; fi
    kill -0 "$(<"$home/pid")" || break
    sleep 0.2
  done
  tail -30 "$home/log" >&2
  return 1
}

stop() {
  [[ -f $home/pid ]] || return 0
  kill -9 "$(<"$home/pid")" 2>/dev/null || true
  rm "$home/pid"
  while (: <>"/dev/tcp/127.0.0.1/$(<"$home/port")") 2>/dev/null; do sleep 0.1; done
}

case $1 in
fetch) mvn --quiet --batch-mode --file "$(dirname "$0")/pom.xml" dependency:copy-dependencies -DoutputDirectory="$jars" ;;
restart) stop && start ;;
create | start | stop) "$1" ;;
esac
