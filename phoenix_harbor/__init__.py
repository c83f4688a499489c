"""Record Harbor jobs in Arize Phoenix."""
