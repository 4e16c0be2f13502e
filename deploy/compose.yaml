# Reprise with shared stores and monitoring. docs/deployment.md says how to
# write the four secrets to deploy/.env; none has a default.
name: reprise

x-service: &service
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local # rotates, unlike the default

services:
  reprise:
    <<: *service
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    # Any further setting of config.example.env goes in this file.
    env_file:
      - path: reprise.env
        required: false
    environment:
      REPRISE_LISTEN: ":8080"
      REPRISE_ADMIN_LISTEN: ":8081"
      REPRISE_DATA_DIR: /data
      REPRISE_MODEL_DIR: /models
      REPRISE_ADMIN_TOKEN: ${ADMIN_TOKEN:?set it in deploy/.env}
      REPRISE_REDIS_URL: redis://:${REDIS_PASSWORD:?set it in deploy/.env}@redis:6379/0
      REPRISE_QDRANT_URL: http://qdrant:6334
      REPRISE_QDRANT_KEY: ${QDRANT_KEY:?set it in deploy/.env}
    ports:
      - 127.0.0.1:8080:8080
      - 127.0.0.1:8081:8081
    networks: [default, stores]
    volumes:
      - data:/data
      - models:/models
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    # Longer than REPRISE_SHUTDOWN_TIMEOUT, so that open streams finish.
    stop_grace_period: 330s
    depends_on: [redis, qdrant]

  redis:
    <<: *service
    image: redis:7.4.7-alpine
    command: [redis-server, /etc/redis.conf]
    configs:
      - source: redis
        target: /etc/redis.conf
    networks: [stores]
    volumes:
      - redis:/data

  qdrant:
    <<: *service
    image: qdrant/qdrant:v1.18.3
    environment:
      QDRANT__TELEMETRY_DISABLED: "true"
      QDRANT__SERVICE__API_KEY: ${QDRANT_KEY:?set it in deploy/.env}
    networks: [stores]
    volumes:
      - qdrant:/qdrant/storage

  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.1
    ports:
      - 127.0.0.1:9090:9090
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    cap_drop: [ALL]

  grafana:
    <<: *service
    image: grafana/grafana:12.3.1
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it in deploy/.env}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/reprise.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
    ports:
      - 127.0.0.1:3000:3000
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    cap_drop: [ALL]
    depends_on: [prometheus]

configs:
  # A file keeps the password out of the host's process list. maxmemory leaves
  # room for the default REPRISE_MAX_SIZE and its overhead.
  redis:
    content: |
      requirepass ${REDIS_PASSWORD:?set it in deploy/.env}
      appendonly yes
      save ""
      maxmemory 3gb
      maxmemory-policy noeviction

networks:
  stores:
    internal: true

volumes:
  data:
  models:
  redis:
  qdrant:
  prometheus:
  grafana:
