name: conformance
nodes:
  host: {type: compute}
  reader: {type: compute}
persistent_volumes:
  subject:
    lifecycle: ephemeral
    access_mode: read_write_many
    consumers:
      - {node: host, mount_destination: "/srv/shared-{{edition}}", access_mode: read_write}
      - {node: reader, mount_destination: "/srv/shared-{{edition}}", access_mode: read_only}
