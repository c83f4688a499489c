# Stands in for the official PostgreSQL image, as far as compose.yaml uses it.
ARG BASE
FROM $BASE
ENV PATH=/usr/lib/postgresql/17/bin:/usr/bin PGDATA=/var/lib/postgresql/data LANG=C.UTF-8
RUN install --directory --owner postgres --group postgres --mode 700 $PGDATA /run/postgresql
COPY start-postgres.sh /
USER postgres
STOPSIGNAL SIGINT
CMD ["bash", "/start-postgres.sh"]
