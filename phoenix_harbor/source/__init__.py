"""Harbor's objects and folders as records. The only package that imports `harbor`."""
