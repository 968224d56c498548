# shellcheck shell=bash
# An S3 server of our own on loopback: SeaweedFS, with one bucket. Source this, and call start_s3 with the path of weed.

s3_home='' s3_pid='' s3_sockets=()

start_s3() {
  local weed=$1 ports server flags=() next=0 key=sluice-test secret=sluice-test-secret
  read -ra ports < <(python3 -c 'import socket; print(*(s.getsockname()[1] for s in [socket.create_server(("127.0.0.1", 0)) for _ in range(8)]))')
  for server in s3 master volume filer; do
    flags+=("-$server.port=${ports[next++]}" "-$server.port.grpc=${ports[next]}")
    s3_sockets+=("/tmp/seaweedfs-$server-grpc-${ports[next++]}.sock") # no flag moves these
  done
  s3_home=$(mktemp -d /tmp/sluice-s3.XXXXXX)
  printf '{"identities": [{"name": "test", "credentials": [{"accessKey": "%s", "secretKey": "%s"}], "actions": ["Admin"]}]}' "$key" "$secret" >"$s3_home/keys.json"
  (cd "$s3_home" && exec "$weed" server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 "${flags[@]}" -master.telemetry=false -master.peers=none \
    -master.volumeSizeLimitMB=1024 -volume.max=32 -volume.minFreeSpace=0 -filer.localSocket=filer.sock \
    -s3 -s3.config=keys.json -s3.localSocket=s3.sock -s3.port.iceberg=0) >"$s3_home/log" 2>&1 </dev/null &
  s3_pid=$!
  export AWS_ENDPOINT_URL_S3="http://127.0.0.1:${ports[0]}" AWS_REGION=us-east-1 AWS_EC2_METADATA_DISABLED=true
  export AWS_ACCESS_KEY_ID=$key AWS_SECRET_ACCESS_KEY=$secret SLUICE_TEST_S3_URL=s3://sluice-test/tests
  unset AWS_SESSION_TOKEN
  local put=(curl --silent --fail --noproxy '*' --max-time 20 --output /dev/null --request PUT
    --aws-sigv4 aws:amz:us-east-1:s3 --user "$key:$secret" --header 'x-amz-content-sha256: UNSIGNED-PAYLOAD')
  for _ in $(seq 200); do
    "${put[@]}" "$AWS_ENDPOINT_URL_S3/sluice-test" || true
    # The gateway answers before the server can store anything.
    if "${put[@]}" --data ready "$AWS_ENDPOINT_URL_S3/sluice-test/ready"; then return; fi
    kill -0 "$s3_pid" || break
    sleep 0.2
  done
  tail -30 "$s3_home/log" >&2
  return 1
}

stop_s3() {
  if [[ -n $s3_pid ]]; then
    { kill -9 "$s3_pid" && wait "$s3_pid"; } 2>/dev/null || true
    rm -rf "$s3_home" "${s3_sockets[@]}"
    s3_pid=''
  fi
}
