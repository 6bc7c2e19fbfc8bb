name: shop
profile: shop
flags:
  send_anonymous_usage_stats: false
models:
  shop:
    marts:
      +schema: marts
      +materialized: table
