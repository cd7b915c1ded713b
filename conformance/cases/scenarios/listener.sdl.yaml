name: conformance
nodes:
  subject:
    type: compute
    runtime:
      processes:
        - name: slow-listener
          command:
            - perl
            - -MIO::Socket::INET
            - -e
            - "select(undef, undef, undef, 0.5); $s = IO::Socket::INET->new(LocalPort => 7070, Listen => 5); sleep"
      service_listeners:
        - {service_listener_id: slow, address: 0.0.0.0, port: 7070}
