# Two replicas on PostgreSQL, with simulated labs, at 127.0.0.1:7338 and 127.0.0.1:7339.
#
#   echo "POSTGRES_PASSWORD=$(openssl rand -hex 16)" >.env
#   docker compose up --detach --wait
#   docker compose exec one reeve token create --role operator
name: reeve

x-replica: &replica
  image: ${REEVE_IMAGE:-reeve}
  build: {context: .., dockerfile: deploy/Dockerfile}
  command: [serve, --listen, "0.0.0.0:7338", --backend, sim, --backend-option, worlds=/var/lib/reeve/worlds]
  # Each has its own state directory in `data`. The first to start makes the key.
  volumes: ["data:/var/lib/reeve", "key:/etc/reeve"]
  depends_on:
    postgres: {condition: service_healthy}
  restart: unless-stopped
  stop_grace_period: 1m
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-shared: &shared
  REEVE_DATABASE_URL: postgres://reeve@postgres/reeve
  PGPASSWORD: ${POSTGRES_PASSWORD:?put POSTGRES_PASSWORD in .env}
  REEVE_KEY_FILE: /etc/reeve/reeve.key

services:
  one:
    <<: *replica
    environment: {<<: *shared, REEVE_STATE: /var/lib/reeve/one, REEVE_ADVERTISE: "http://one:7338"}
    ports: ["127.0.0.1:7338:7338"]
  two:
    <<: *replica
    environment: {<<: *shared, REEVE_STATE: /var/lib/reeve/two, REEVE_ADVERTISE: "http://two:7338"}
    ports: ["127.0.0.1:7339:7338"]
  postgres:
    image: ${POSTGRES_IMAGE:-postgres:15}
    environment:
      POSTGRES_USER: reeve
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put POSTGRES_PASSWORD in .env}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      # By TCP, since the image's first server, which only sets up, listens on a socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, reeve]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  data:
  database:
  key:
