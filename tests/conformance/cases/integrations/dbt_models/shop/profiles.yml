shop:
  target: nowhere
  outputs:
    nowhere: {type: duckdb, path: ":memory:"}
    local: {type: duckdb, path: ../shop.duckdb}
