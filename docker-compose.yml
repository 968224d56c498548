# docs/service.md says how to start this. Every port is on loopback, and no password is fixed.
name: sluice

services:
  sluice:
    build: .
    restart: unless-stopped
    read_only: true
    stop_grace_period: 30s # it drains for up to 20
    environment:
      SLUICE_TOKEN: ${SLUICE_TOKEN:?put a token in .env, as docs/service.md shows}
      CRM_URL: ${COMPOSE_PROFILES:?put oracle or postgres in .env}://sluice:${DB_PASSWORD:?put a password in .env}@${COMPOSE_PROFILES}/survey
      KAFKA_BROKER: kafka:19092
      EXCHANGE: /srv/sluice
    volumes:
      - ./examples/compose/sluice.yaml:/etc/sluice/sluice.yaml:ro
      - state:/var/lib/sluice
      - exchange:/srv/sluice
    ports: ["127.0.0.1:8080:8080"]
    depends_on:
      kafka: {condition: service_healthy}
      oracle: {condition: service_healthy, required: false}
      postgres: {condition: service_healthy, required: false}

  kafka:
    image: apache/kafka:4.1.1
    restart: unless-stopped
    environment: # any one of these discards the image's own configuration
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: CONTAINERS
      KAFKA_LISTENERS: HOST://:9092,CONTAINERS://:19092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,CONTAINERS://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,CONTAINERS:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
    volumes: ["kafka:/var/lib/kafka/data"]
    ports: ["127.0.0.1:9092:9092"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "localhost:19092", --list]
      interval: 15s
      start_period: 1m

  oracle:
    image: gvenzl/oracle-free:23-slim-faststart
    profiles: [oracle]
    restart: unless-stopped
    environment:
      ORACLE_RANDOM_PASSWORD: "yes"
      ORACLE_DATABASE: survey
      APP_USER: sluice
      APP_USER_PASSWORD: ${DB_PASSWORD}
    volumes: ["oracle:/opt/oracle/oradata"]
    ports: ["127.0.0.1:1521:1521"]
    healthcheck: {test: [CMD, healthcheck.sh], interval: 10s, start_period: 10m}

  postgres:
    image: postgres:17
    profiles: [postgres]
    restart: unless-stopped
    environment:
      POSTGRES_DB: survey
      POSTGRES_USER: sluice
      POSTGRES_PASSWORD: ${DB_PASSWORD}
    volumes: ["postgres:/var/lib/postgresql/data"]
    ports: ["127.0.0.1:5432:5432"]
    healthcheck: {test: [CMD, pg_isready, --host, 127.0.0.1, --username, sluice], interval: 5s, start_period: 1m}

volumes: {state: {}, exchange: {}, kafka: {}, oracle: {}, postgres: {}}
