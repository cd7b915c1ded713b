name: verdict
schema:
  required_fields: [status, summary]
post_validation:
  rejection_detection:
    field: status
    approved_values: [approved]
    summary_field: summary
    details_field: issues
