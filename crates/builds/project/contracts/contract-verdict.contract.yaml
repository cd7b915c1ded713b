name: contract-verdict
schema:
  required_fields: [failures]
post_validation:
  rejection_detection: {reject_if_non_empty: failures, summary_field: summary, details_field: failures}
