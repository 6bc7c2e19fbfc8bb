groups:
  - name: finance
    owner: {email: finance@example.com}
sources:
  - name: raw
    schema: main
    tables:
      - name: orders
        config:
          meta: {dagster: {asset_key: [landing, orders]}}
models:
  - name: staged_orders
    description: One row for each order.
    config:
      meta: {dagster: {group: staging, owners: ["team:data"]}}
    columns:
      - name: amount
        data_type: integer
        data_tests: [not_null]
      - name: code
        data_tests:
          - unique: {config: {severity: warn}}
  - name: revenue
    config:
      group: finance
      access: public
      meta: {dagster: {freshness_check: {lower_bound_delta_seconds: 3600}}}
