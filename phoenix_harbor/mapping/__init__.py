"""Pure functions from Harbor's records to what Phoenix stores."""

# Stored with every example, experiment, run's `infra_ok` and trace, under this key.
FORMAT_KEY = "phoenix_harbor_format"
FORMAT = 1
