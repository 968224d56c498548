# docker-compose.yml mounts this, and sets the variables. The image names the state folder.
timezone: Asia/Shanghai

http:
  listen: 0.0.0.0:8080 # in the container, which publishes it on loopback only
  token: ${SLUICE_TOKEN}

kafka:
  brokers: ["${KAFKA_BROKER}"]
  topics: [sluice.in]

inbox:
  folder: ${EXCHANGE}/inbox

sinks:
  crm:
    url: ${CRM_URL}
    rows_per_second: 50000

profiles:
  nps:
    phone: {country: CN}
    deliver:
      - {sink: crm, table: survey_base}
