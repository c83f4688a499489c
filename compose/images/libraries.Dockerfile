# What the wheel depends on. It changes seldom, so it is an image of its own.
ARG BASE
FROM $BASE
COPY packages /opt/packages
ENV PYTHONPATH=/opt/packages HOME=/tmp HARBOR_TELEMETRY=0 LITELLM_LOCAL_MODEL_COST_MAP=True
# Importing leaves bytecode for just the modules that a job needs.
RUN python3 -c "import faker, graphql, harbor.cli.main, harbor.job, litellm, starlette.applications, uvicorn"
