# All nodes of docker-compose.yml's profile cluster mount this file. It sets the variables, and the image sets the state folder.
timezone: Asia/Shanghai

http:
  listen: 0.0.0.0:8080 # inside the container. Compose publishes the port on loopback only
  token: ${SLUICE_TOKEN}

kafka:
  brokers: ["${KAFKA_1}", "${KAFKA_2}", "${KAFKA_3}"]
  topics: [sluice.in]

cluster:
  name: survey
  store: ${STORE}
  node: ${NODE}
  advertise: ${ADVERTISE}

sinks:
  crm:
    url: ${CRM_URL}
    rows_per_second: 50000

profiles:
  nps:
    phone: {country: CN}
    deliver:
      - {sink: crm, table: survey_base}
