# docker compose up --build --scale worker=3
# Kafka is then at 127.0.0.1:9092, the console at http://127.0.0.1:8080 and serve at http://127.0.0.1:8081.
# docs/deployment.md has the rest.
name: streamclf

x-streamclf: &streamclf
  build:
    context: .
    dockerfile: deploy/Dockerfile
  depends_on:
    kafka:
      condition: service_healthy
  environment: &settings
    STREAMCLF_BROKERS: kafka:19092
    STREAMCLF_LABEL_TOPICS: "true"
  init: true
  restart: unless-stopped
  stop_grace_period: 60s
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  healthcheck: &health
    # Liveness, not readiness: a new worker is not ready until someone has taught a corpus.
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/livez')"]
    interval: 10s
    timeout: 5s
    start_period: 30s

services:
  kafka:
    image: apache/kafka:4.4.0
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    restart: unless-stopped
    environment:
      CLUSTER_ID: c3RyZWFtY2xmLWRvY2tlcg
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_LISTENERS: HOST://:9092,SERVICES://:19092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,SERVICES://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,SERVICES:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: SERVICES
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"
      # A topic that a hasty producer made would lack streamclf's partitions and size limit.
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
    healthcheck:
      test: [CMD, bash, -c, "exec 3<>/dev/tcp/127.0.0.1/19092"]
      interval: 3s
      retries: 40

  worker:
    <<: *streamclf
    command: [worker]

  trainer:
    <<: *streamclf
    command: [trainer]

  console:
    <<: *streamclf
    ports: ["127.0.0.1:8080:8080"]
    environment:
      <<: *settings
      STREAMCLF_CONSOLE_HOST: 0.0.0.0
      STREAMCLF_CONSOLE_PORT: "8080"
      STREAMCLF_CONSOLE_TOKEN: ${STREAMCLF_CONSOLE_TOKEN:-}
      STREAMCLF_ANNOTATOR_TOKEN: ${STREAMCLF_ANNOTATOR_TOKEN:-}
    # Without a token of yours it draws one: `docker compose exec console cat /tmp/token`.
    entrypoint: [sh, -c]
    command:
      - |
        if [ -z "$$STREAMCLF_CONSOLE_TOKEN" ]; then
          python -c 'import secrets; print(secrets.token_urlsafe())' > /tmp/token
          export STREAMCLF_CONSOLE_TOKEN="$$(cat /tmp/token)"
        fi
        exec streamclf console
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8080/livez')"]

  serve:
    <<: *streamclf
    ports: ["127.0.0.1:8081:8081"]
    environment:
      <<: *settings
      STREAMCLF_SERVE_HOST: 0.0.0.0
      STREAMCLF_SERVE_PORT: "8081"
      STREAMCLF_SERVE_TOKEN: ${STREAMCLF_SERVE_TOKEN:-}
    # Without a token of yours it draws one: `docker compose exec serve cat /tmp/token`.
    entrypoint: [sh, -c]
    command:
      - |
        if [ -z "$$STREAMCLF_SERVE_TOKEN" ]; then
          python -c 'import secrets; print(secrets.token_urlsafe())' > /tmp/token
          export STREAMCLF_SERVE_TOKEN="$$(cat /tmp/token)"
        fi
        exec streamclf serve
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8081/livez')"]

volumes:
  kafka:
