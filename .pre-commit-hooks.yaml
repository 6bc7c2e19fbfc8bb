# A port needs the whole project, so these hooks take paths from `args` and not from pre-commit.
- id: rivers-dagster-migrate
  name: port Dagster code to rivers
  description: Rewrite any Dagster definition that can be ported. Fails if it changed a file.
  entry: rivers-dagster migrate --write --allow-dirty
  args: [.]
  language: python
  types: [python]
  pass_filenames: false
  require_serial: true
- id: rivers-dagster-check
  name: check that Dagster code can be ported
  description: Change nothing, and fail if a port would need a person to act.
  entry: rivers-dagster migrate
  args: [.]
  language: python
  types: [python]
  pass_filenames: false
  require_serial: true
