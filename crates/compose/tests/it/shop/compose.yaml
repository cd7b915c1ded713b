version: "3.9"
name: shop

x-service: &service
  restart: unless-stopped
  logging:
    options: {max-size: 10m}

services:
  proxy:
    <<: *service
    image: nginx:1.27-alpine
    ports:
      - "${HTTP_PORT:-8080}:80"
    volumes:
      - ./nginx.conf:/etc/nginx/conf.d/default.conf:ro
    networks: [front]
    depends_on: [api]
    labels:
      - traefik.enable=true
  api:
    <<: *service
    build:
      context: ./api
      args:
        MODE: production
    command: gunicorn --bind 0.0.0.0:8000 'shop:create_app()'
    working_dir: /app
    user: "1000:1000"
    environment:
      DATABASE_URL: postgres://shop@db/shop
      SESSION_SECRET: ${SESSION_SECRET:-only-for-testing}
      WORKERS: 4
    expose: [8000]
    networks:
      back:
      front:
        aliases: [backend]
    depends_on:
      db: {condition: service_healthy}
    deploy:
      replicas: 2
      resources:
        limits: {cpus: "0.5", memory: 256M}
  db:
    image: postgres:17
    container_name: shop_db
    shm_size: 128mb
    environment:
      - POSTGRES_PASSWORD_FILE=/run/secrets/password
    secrets: [password]
    configs:
      - {source: schema, target: /docker-entrypoint-initdb.d/schema.sql}
    volumes:
      - data:/var/lib/postgresql/data
    tmpfs: /tmp
    ulimits:
      memlock: -1
    networks:
      back: {ipv4_address: 172.30.0.10}
    healthcheck:
      test: ["CMD-SHELL", "pg_isready -U $${POSTGRES_USER}"]
      interval: 5s
      start_period: 1m
  Job.Runner:
    image: busybox
    network_mode: service:db
    cap_drop: [ALL]
    cap_add: [NET_RAW]
    read_only: true
    security_opt: ["no-new-privileges:true"]
  debug:
    image: busybox
    profiles: [debug]

networks:
  front:
  back:
    internal: true
    ipam:
      config:
        - subnet: 172.30.0.0/24

volumes:
  data:

secrets:
  password: {file: ./password.txt}

configs:
  schema:
    content: |
      CREATE TABLE orders (id integer);
