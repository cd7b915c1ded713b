name: stock
description: The depot's stock list
commands:
  - name: stock-count
    description: How many of an item the list shows
    parameters:
      item: {type: string, required: true}
    execute:
      type: shell
      command: grep -- "^{{item}} " /srv/stock/list | cut -d " " -f 2
      parse_output: json
  - name: stock-set
    description: Replace an item's count
    parameters:
      item: {type: string, required: true, enum: [nuts, bolts]}
      count: {type: number, required: true}
    execute:
      type: shell
      command: |
        cd /srv/stock
        { grep -v -- "^{{item}} " list; echo {{item}} {{count}}; } >new && mv -f new list
      timeout_ms: 10000
prompt_snippet: Count before you change anything.
constraints:
  requires_binaries: [grep]
