# docs/service.md says how to start this. Every port is on loopback, and no password is fixed.
# Choose one profile: oracle or postgres for one sluice, or cluster for three nodes on three brokers, with PostgreSQL.
name: sluice

x-cluster: # what the nodes share, and what the brokers share
  node: &node
    build: .
    profiles: [cluster]
    restart: unless-stopped
    read_only: true
    stop_grace_period: 30s
    depends_on:
      kafka-1: {condition: service_healthy}
      kafka-2: {condition: service_healthy}
      kafka-3: {condition: service_healthy}
      postgres: {condition: service_healthy}
  node-environment: &node-environment
    SLUICE_TOKEN: ${SLUICE_TOKEN}
    CRM_URL: postgres://sluice:${DB_PASSWORD}@postgres/survey
    KAFKA_1: kafka-1:19092
    KAFKA_2: kafka-2:19092
    KAFKA_3: kafka-3:19092
    STORE: /srv/sluice # the image has this folder, so the new volume belongs to its user
  node-volumes:
    - &node-configuration ./examples/compose/cluster.yaml:/etc/sluice/sluice.yaml:ro
    - &store store:/srv/sluice
  broker: &broker
    image: apache/kafka:4.1.1
    profiles: [cluster]
    restart: unless-stopped
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "localhost:19092", --list]
      interval: 15s
      start_period: 2m
  broker-environment: &broker-environment
    CLUSTER_ID: c2x1aWNlLWNvbXBvc2UtMQ
    KAFKA_PROCESS_ROLES: broker,controller
    KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka-1:19093,2@kafka-2:19093,3@kafka-3:19093
    KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
    KAFKA_INTER_BROKER_LISTENER_NAME: CONTAINERS
    KAFKA_LISTENERS: HOST://:9092,CONTAINERS://:19092,CONTROLLER://:19093
    KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,CONTAINERS:PLAINTEXT,CONTROLLER:PLAINTEXT
    KAFKA_LOG_DIRS: /var/lib/kafka/data
    KAFKA_DEFAULT_REPLICATION_FACTOR: 3 # with the next, any one broker may fail
    KAFKA_MIN_INSYNC_REPLICAS: 2
    KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0

services:
  sluice:
    build: .
    profiles: [oracle, postgres]
    restart: unless-stopped
    read_only: true
    stop_grace_period: 30s # it drains for up to 20
    environment:
      SLUICE_TOKEN: ${SLUICE_TOKEN:?put a token in .env, as docs/service.md shows}
      CRM_URL: ${COMPOSE_PROFILES:?put oracle, postgres or cluster in .env}://sluice:${DB_PASSWORD:?put a password in .env}@${COMPOSE_PROFILES}/survey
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
    profiles: [oracle, postgres]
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
    profiles: [postgres, cluster]
    restart: unless-stopped
    environment:
      POSTGRES_DB: survey
      POSTGRES_USER: sluice
      POSTGRES_PASSWORD: ${DB_PASSWORD}
    volumes: ["postgres:/var/lib/postgresql/data"]
    ports: ["127.0.0.1:5432:5432"]
    healthcheck: {test: [CMD, pg_isready, --host, 127.0.0.1, --username, sluice], interval: 5s, start_period: 1m}

  sluice-a:
    <<: *node
    environment: {<<: *node-environment, NODE: a, ADVERTISE: "http://sluice-a:8080"}
    volumes: [*node-configuration, *store, "state-a:/var/lib/sluice"]
    ports: ["127.0.0.1:8080:8080"]

  sluice-b:
    <<: *node
    environment: {<<: *node-environment, NODE: b, ADVERTISE: "http://sluice-b:8080"}
    volumes: [*node-configuration, *store, "state-b:/var/lib/sluice"]
    ports: ["127.0.0.1:8081:8080"]

  sluice-c:
    <<: *node
    environment: {<<: *node-environment, NODE: c, ADVERTISE: "http://sluice-c:8080"}
    volumes: [*node-configuration, *store, "state-c:/var/lib/sluice"]
    ports: ["127.0.0.1:8082:8080"]

  kafka-1:
    <<: *broker
    hostname: kafka-1
    environment:
      <<: *broker-environment
      KAFKA_NODE_ID: 1
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,CONTAINERS://kafka-1:19092
    volumes: ["kafka-1:/var/lib/kafka/data"]
    ports: ["127.0.0.1:9092:9092"]

  kafka-2:
    <<: *broker
    hostname: kafka-2
    environment:
      <<: *broker-environment
      KAFKA_NODE_ID: 2
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9093,CONTAINERS://kafka-2:19092
    volumes: ["kafka-2:/var/lib/kafka/data"]
    ports: ["127.0.0.1:9093:9092"]

  kafka-3:
    <<: *broker
    hostname: kafka-3
    environment:
      <<: *broker-environment
      KAFKA_NODE_ID: 3
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9094,CONTAINERS://kafka-3:19092
    volumes: ["kafka-3:/var/lib/kafka/data"]
    ports: ["127.0.0.1:9094:9092"]

volumes:
  state: {}
  exchange: {}
  kafka: {}
  oracle: {}
  postgres: {}
  store: {}
  state-a: {}
  state-b: {}
  state-c: {}
  kafka-1: {}
  kafka-2: {}
  kafka-3: {}
