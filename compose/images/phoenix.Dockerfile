# Stands in for the official Phoenix image. `packages` is installed on the host.
ARG BASE
FROM $BASE
COPY packages /opt/packages
ENV PYTHONPATH=/opt/packages PHOENIX_HOST=0.0.0.0 \
    PHOENIX_TELEMETRY_ENABLED=false PHOENIX_ALLOW_EXTERNAL_RESOURCES=false
# Importing leaves bytecode for just the modules that a boot needs.
RUN python3 -c "import asyncpg, phoenix.server.main, phoenix.server.app"
CMD ["python3", "-m", "phoenix.server.main", "serve"]
