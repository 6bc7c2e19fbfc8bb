selectors:
  - name: below_staging
    definition: {method: fqn, value: staged_orders, children: true}
