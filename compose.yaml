# UNTRIED: no container engine has run this file. docs/guides/docker.md says how to use it, and what has been checked.
name: restage

services:
  restage:
    build: .
    command: [restage, serve, --schedule, --host, 0.0.0.0]
    # Prometheus asks for this name.
    hostname: restage
    init: true
    restart: unless-stopped
    environment:
      RESTAGE_TOKEN: ${RESTAGE_TOKEN:?set it in .env}
      PGPASSWORD: ${PGPASSWORD:?set it in .env}
    ports: ["127.0.0.1:7878:7878"]
    volumes:
      - ${PROJECT_FOLDER:?set it in .env, to the absolute path of your project}:/project
      - data:/data
    depends_on:
      postgres: {condition: service_healthy}

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: etl
      POSTGRES_DB: warehouse
      POSTGRES_PASSWORD: ${PGPASSWORD:?set it in .env}
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, etl, --dbname, warehouse]
      interval: 5s
      retries: 12
    ports: ["127.0.0.1:5432:5432"]
    volumes:
      - postgres:/var/lib/postgresql/data

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    secrets: [restage_token]
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./monitoring/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./monitoring/alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it in .env}
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./monitoring/grafana-source.yml:/etc/grafana/provisioning/datasources/restage.yml:ro
      - ./monitoring/grafana-dashboards.yml:/etc/grafana/provisioning/dashboards/restage.yml:ro
      - ./monitoring/dashboard.json:/etc/grafana/dashboards/restage.json:ro
      - grafana:/var/lib/grafana

secrets:
  restage_token: {environment: RESTAGE_TOKEN}

volumes:
  data:
  postgres:
  prometheus:
  grafana:
