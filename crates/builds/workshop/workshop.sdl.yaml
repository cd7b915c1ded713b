# The nodes of one run of the contract pipeline. No network joins them.
name: contract-build
nodes:
  author: {type: compute}
  builder: {type: compute}
  judge: {type: compute}
infrastructure:
  author: {count: 1}
  builder: {count: 1}
  judge: {count: 1}
content:
  author-job: {type: directory, target: author, destination: /opt/build, source: job}
  author-files: {type: directory, target: author, destination: /workspace, source: author}
  builder-job: {type: directory, target: builder, destination: /opt/build, source: job}
  builder-files: {type: directory, target: builder, destination: /workspace, source: builder}
  judge-job: {type: directory, target: judge, destination: /opt/build, source: job}
  judge-files: {type: directory, target: judge, destination: /workspace, source: judge}
