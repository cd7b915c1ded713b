name: conformance
variables:
  release: {type: string, default: "{{os_version}}", allowed_values: ["{{os_version}}", "9999"]}
nodes:
  subject: {type: compute, os: "{{os_family}}", os_distribution: "{{os_distribution}}", os_version: "${release}"}
