# Resight on PostgreSQL, reachable from this machine only. See docs/deployment.md.
name: resight

services:
  resight:
    build: .
    image: resight:cpu
    init: true
    restart: unless-stopped
    stop_grace_period: 75s
    # Docker's default driver never rotates. This one keeps 100 MB.
    logging:
      driver: local
    depends_on:
      database:
        condition: service_healthy
    ports:
      - 127.0.0.1:${HTTP_PORT:-8000}:8000
    environment:
      RESIGHT_DATABASE_URL: postgresql://resight@database/resight
      # Kept out of the URL, so that it may hold any character.
      PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
      RESIGHT_ADMIN_KEY: ${RESIGHT_ADMIN_KEY:?Set RESIGHT_ADMIN_KEY in .env}
    env_file:
      # Every other RESIGHT_* setting, such as RESIGHT_TIMEZONE or RESIGHT_INDEX_URL for Milvus.
      - path: resight.env
        required: false
    volumes:
      - data:/data
      - backups:/backups
    read_only: true
    # Large uploads pass through /tmp, which is memory here, so they leave nothing on disk.
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    ulimits:
      core: 0

  # Started only by `--profile learn`, since the weights that it makes derive from people's pictures.
  learner:
    profiles: [learn]
    build:
      context: .
      args:
        DEVICE: train
    image: resight:train
    command: resight-train learn /data/learner ${LEARN_OPTIONS:-}
    init: true
    restart: unless-stopped
    logging:
      driver: local
    environment:
      RESIGHT_URL: http://resight:8000
      RESIGHT_API_KEY: ${RESIGHT_ADMIN_KEY:?Set RESIGHT_ADMIN_KEY in .env}
    # A process's own priority counts only within its container.
    cpu_shares: 2
    healthcheck:
      disable: true
    volumes:
      - learner:/data
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    ulimits:
      core: 0

  database:
    image: postgres:17
    user: postgres
    restart: unless-stopped
    logging:
      driver: local
    shm_size: 256m
    environment:
      POSTGRES_USER: resight
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the first start runs a temporary server on the socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=resight]
      interval: 5s
      retries: 24
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

volumes:
  backups:
  data:
  database:
  learner:
