name: outline
schema:
  required_fields: [headline, sections]
  fields:
    headline: {type: string}
    sections: {type: array, items: {type: string}}
