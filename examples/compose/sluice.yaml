# docker-compose.yml mounts this file and sets its variables. The image sets the state folder.
timezone: Asia/Shanghai

http:
  listen: 0.0.0.0:8080 # inside the container. Compose publishes the port on loopback only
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
