name: conformance
nodes:
  subject: {type: compute, os: "{{os_family}}", os_distribution: "{{os_distribution}}", os_version: "{{os_version}}"}
