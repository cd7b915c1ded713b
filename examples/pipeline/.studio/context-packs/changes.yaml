name: changes
files:
  - path: changes.txt
inline:
  - {title: Style, content: One line for each change.}
