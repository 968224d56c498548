#!/usr/bin/env bash
# Apache Kafka brokers on loopback, from its Maven artifacts.
#   broker.sh fetch JARS
#   broker.sh create JARS HOME [COUNT]              one broker by default. Three keep three replicas, of which two must be in sync
#   broker.sh secure JARS HOME                      create, for one broker with ACLs and a second port that needs TLS and SASL
#   broker.sh addresses JARS HOME                   prints them with commas between, as create does
#   broker.sh start|stop|restart JARS HOME [ID...]  all brokers by default. Ids start at 1. stop is a kill -9
set -euo pipefail
jars=$2 home=${3:-}

kafka() { exec java -cp "$jars/*" -Xmx1g -XX:+UseSerialGC ${KAFKA_JAVA_OPTIONS--XX:TieredStopAtLevel=1} -Dorg.slf4j.simpleLogger.defaultLogLevel=warn "$@"; }
listens() { (: <>"/dev/tcp/127.0.0.1/$(<"$home/$1/port")") 2>/dev/null; }
addresses() { sed 's/^/127.0.0.1:/' "$home"/*/port | paste -sd,; }

free_ports() {
  python3 -c 'import socket, sys
for s in [socket.create_server(("127.0.0.1", 0)) for _ in range(int(sys.argv[1]))]: print(s.getsockname()[1])' "$1"
}

create() {
  local count=${1:-1} ports voters='' id
  local in_sync=$((count / 2 + 1))
  mapfile -t -O 1 ports < <(free_ports $((2 * count))) # the brokers', and then the controllers'
  for id in $(seq "$count"); do
    voters+=,$id@127.0.0.1:${ports[count + id]}
  done
  for id in $(seq "$count"); do
    mkdir -p "$home/$id"
    echo "${ports[id]}" >"$home/$id/port"
    cat >"$home/$id/server.properties" <<PROPERTIES
process.roles=broker,controller
node.id=$id
controller.quorum.voters=${voters#,}
controller.listener.names=CONTROLLER
listeners=PLAINTEXT://127.0.0.1:${ports[id]},CONTROLLER://127.0.0.1:${ports[count + id]}
advertised.listeners=PLAINTEXT://127.0.0.1:${ports[id]}
log.dirs=$home/$id/data
default.replication.factor=$count
min.insync.replicas=$in_sync
offsets.topic.replication.factor=$count
offsets.topic.num.partitions=2
transaction.state.log.replication.factor=$count
transaction.state.log.min.isr=$in_sync
transaction.state.log.num.partitions=2
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=1000
broker.heartbeat.interval.ms=500
broker.session.timeout.ms=4000
PROPERTIES
    (kafka kafka.tools.StorageTool format -t c2x1aWNlLXRlc3QtYnJvaw -c "$home/$id/server.properties") >"$home/$id/log" 2>&1
  done
  addresses
}

# The plain port's anonymous user is the administrator. The certificate serves as authority, server and client.
secure() {
  create 1
  local own=$home/1 port
  port=$(free_ports 1)
  echo "$port" >"$own/secure-port"
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 30 -subj /CN=sluice -addext subjectAltName=IP:127.0.0.1 \
    -keyout "$own/key.pem" -out "$own/cert.pem" 2>>"$own/log"
  cat "$own/key.pem" "$own/cert.pem" >"$own/keystore.pem"
  sed -i "/^\(advertised\.\)\?listeners=/s|\$|,SASL_SSL://127.0.0.1:$port|" "$own/server.properties"
  cat >>"$own/server.properties" <<PROPERTIES
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:ANONYMOUS
ssl.keystore.type=PEM
ssl.keystore.location=$own/keystore.pem
ssl.truststore.type=PEM
ssl.truststore.location=$own/cert.pem
listener.name.sasl_ssl.ssl.client.auth=required
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
listener.name.sasl_ssl.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_plain="s3cret/@";
listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
PROPERTIES
}

# A broker listens only once most controllers are up, so start launches all before it waits for any.
start() {
  local id
  for id; do
    if [[ -f $home/$id/pid ]] && kill -0 "$(<"$home/$id/pid")" 2>/dev/null; then continue; fi
    (kafka kafka.Kafka "$home/$id/server.properties") >>"$home/$id/log" 2>&1 </dev/null &
    echo $! >"$home/$id/pid"
  done
  for id; do await "$id" || return; done
}

await() {
  for _ in $(seq 600); do
    if listens "$1"; then return; fi
    kill -0 "$(<"$home/$1/pid")" || break
    sleep 0.2
  done
  tail -30 "$home/$1/log" >&2
  return 1
}

stop() {
  local id
  for id; do
    [[ -f $home/$id/pid ]] || continue
    kill -9 "$(<"$home/$id/pid")" 2>/dev/null || true
    rm "$home/$id/pid"
    while listens "$id"; do sleep 0.1; done
  done
}

ids=("${@:4}")
if [[ $# -eq 3 && -d $home ]]; then
  mapfile -t ids < <(ls "$home")
fi
case $1 in
fetch) mvn --quiet --batch-mode --file "$(dirname "$0")/pom.xml" dependency:copy-dependencies -DoutputDirectory="$jars" ;;
create) create "${4:-1}" ;;
secure | addresses) "$1" ;;
restart) stop "${ids[@]}" && start "${ids[@]}" ;;
start | stop) "$1" "${ids[@]}" ;;
esac
