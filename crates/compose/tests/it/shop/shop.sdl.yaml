name: shop

nodes:
  front: {type: switch}
  proxy:
    type: compute
    source: {name: nginx, version: "1.27-alpine"}
    services:
      - {port: 80}
    runtime:
      container:
        log_driver: json-file
        log_options: {max-size: "10m"}
      network:
        published_ports:
          - {container_port: 80, host_port: 8080}
      operational_policy: {restart: unless_stopped}
  back: {type: switch}
  api:
    type: compute
    source:
      name: shop-api
      version: "*"
      build:
        dockerfile_path: api/Dockerfile
        build_args:
          - {name: MODE, value: production}
    services:
      - {port: 8000}
    runtime:
      container:
        command: [gunicorn, "--bind", "0.0.0.0:8000", "shop:create_app()"]
        log_driver: json-file
        log_options: {max-size: "10m"}
      processes:
        - {name: main, role: primary, user: "1000", group: "1000", working_directory: /app}
      environment:
        - {name: DATABASE_URL, value: "postgres://shop@db/shop"}
        - {name: SESSION_SECRET, value: only-for-testing, value_classification: secret_fixture}
        - {name: WORKERS, value: "4"}
      network:
        endpoints:
          - network: front
            aliases: [backend]
      operational_policy:
        restart: unless_stopped
        resource_limits: {memory: 268435456, cpu: 0.5}
  db:
    type: compute
    source: {name: postgres, version: "17"}
    conditions: [db-healthy]
    runtime:
      container: {shm_size: 134217728}
      processes:
        - {name: main, role: primary}
      environment:
        - {name: POSTGRES_PASSWORD_FILE, value: /run/secrets/password}
      network:
        endpoints:
          - network: back
            aliases: [shop_db]
      mounts:
        - {target: /tmp, source_kind: tmpfs}
      filesystem_inventory:
        - {path: /run/secrets/password, entry_type: file, mode: "0444"}
        - {path: /docker-entrypoint-initdb.d/schema.sql, entry_type: file, mode: "0444"}
      operational_policy:
        resource_limits:
          process_limits:
            - resource: locked_memory_bytes
              soft: unlimited
              hard: unlimited
              subject: {name: main}
              scope: subtree
  job-runner:
    type: compute
    source: {name: busybox, version: "*"}
    runtime:
      container:
        read_only_rootfs: true
        namespaces:
          network: {target_node_ref: db}
        security_opt: ["no-new-privileges:true"]
      linux_capabilities:
        add: [CAP_NET_RAW]
        drop: [CAP_ALL]

infrastructure:
  front:
    properties: {cidr: "10.212.0.0/24", gateway: "10.212.0.1"}
  proxy:
    links: [front]
    dependencies: [api]
  back:
    properties: {cidr: "172.30.0.0/24", gateway: "172.30.0.1", internal: true}
  api:
    count: 2
    links: [front, back]
    dependencies: [db]
  db:
    links: [back]
    properties:
      - {back: "172.30.0.10"}
  job-runner: {count: 1}

persistent_volumes:
  data:
    lifecycle: retain
    access_mode: read_write_many
    consumers:
      - {node: db, mount_destination: /var/lib/postgresql/data, access_mode: read_write}

content:
  proxy-default-conf: {type: file, target: proxy, path: /etc/nginx/conf.d/default.conf, source: nginx.conf}
  db-password: {type: file, target: db, path: /run/secrets/password, source: password.txt, sensitive: true}
  db-schema:
    type: file
    target: db
    path: /docker-entrypoint-initdb.d/schema.sql
    text: "CREATE TABLE orders (id integer);\n"

conditions:
  db-healthy:
    command: "pg_isready -U ${POSTGRES_USER}"
    interval: 5
    timeout: 30
    retries: 3
    start_period: 60
