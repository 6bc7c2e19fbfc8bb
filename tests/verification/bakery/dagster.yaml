concurrency:
  runs:
    max_concurrent_runs: 2
    tag_concurrency_limits:
      - key: oven
        limit: 1
  pools:
    default_limit: 3
