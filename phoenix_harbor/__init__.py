"""Record Harbor jobs in Arize Phoenix. The plugin is `phoenix_harbor.plugin.PhoenixPlugin`."""

from phoenix_harbor.errors import PhoenixHarborError

__all__ = ["PhoenixHarborError"]
