# shellcheck shell=bash
# An HDFS of our own on loopback, from Hadoop's Maven artifacts. Source this, and call start_hdfs with a folder for the jars.

hdfs_home='' hdfs_pid=''

start_hdfs() {
  local jars=$1 source
  source=$(dirname "${BASH_SOURCE[0]}")/hdfs
  mvn --quiet --batch-mode --file "$source/pom.xml" dependency:copy-dependencies -DoutputDirectory="$jars"
  hdfs_home=$(mktemp -d /tmp/sluice-hdfs.XXXXXX)
  java -cp "$jars/*" -Xmx1g -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -Djava.io.tmpdir="$hdfs_home" -Dhadoop.log.dir="$hdfs_home" \
    -Dorg.slf4j.simpleLogger.defaultLogLevel=warn "$source/Cluster.java" "$hdfs_home" >"$hdfs_home/log" 2>&1 </dev/null &
  hdfs_pid=$!
  export HADOOP_CONF_DIR=$hdfs_home HADOOP_USER_NAME=sluice SLUICE_TEST_HDFS_URL=hdfs://test/tests
  export SLUICE_TEST_HDFS_FAILOVER="cd $hdfs_home && touch failover && timeout 60 sh -c 'while [ -e failover ]; do sleep 0.1; done'"
  for _ in $(seq 900); do
    if [[ -e $hdfs_home/ready ]]; then return; fi
    kill -0 "$hdfs_pid" || break
    sleep 0.2
  done
  tail -30 "$hdfs_home/log" >&2
  return 1
}

stop_hdfs() {
  if [[ -n $hdfs_pid ]]; then
    { kill -9 "$hdfs_pid" && wait "$hdfs_pid"; } 2>/dev/null || true
    rm -rf "$hdfs_home"
    hdfs_pid=''
  fi
}
