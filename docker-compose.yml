# The production stack. docs/operations.md says how to fill in .env, which holds the secrets and any other setting.
name: decimal-web

x-app: &app
  build: .
  init: true
  env_file:
    - path: .env
      required: false
  environment:
    DECIMAL_SECRET_KEY: ${DECIMAL_SECRET_KEY:?put one in .env, from `openssl rand -hex 32`}
    DECIMAL_DATABASE_URL: postgresql://decimal:${POSTGRES_PASSWORD:?put one in .env, from `openssl rand -hex 32`}@postgres/decimal
    DECIMAL_REDIS_URL: redis://redis/0
  volumes:
    - data:/data

x-service: &service
  <<: *app
  restart: unless-stopped
  depends_on:
    setup:
      condition: service_completed_successfully
    redis:
      condition: service_healthy

services:
  # Runs the migrations once, before the others start.
  setup:
    <<: *app
    command: [setup]
    depends_on:
      postgres:
        condition: service_healthy

  web:
    <<: *service
    command: [web, --host, 0.0.0.0]
    ports:
      - ${LISTEN_ON:-127.0.0.1:8000}:8000
    healthcheck:
      test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 10s
      start_period: 30s

  # Each worker runs the scheduler too, so there is no single one to lose.
  worker:
    <<: *service
    command: [worker]
    deploy:
      replicas: 2
    healthcheck:
      test: [CMD, decimal-web, worker, --check]
      interval: 60s
      start_period: 30s

  postgres:
    image: postgres:17
    restart: unless-stopped
    command: [postgres, -c, max_connections=300, -c, shared_buffers=512MB, -c, max_wal_size=4GB]
    shm_size: 256mb
    environment:
      POSTGRES_USER: decimal
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, decimal]
      interval: 5s
      start_period: 30s

  # It keeps nothing on disk: the database holds the work that is owed.
  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

volumes:
  data:
  postgres:
