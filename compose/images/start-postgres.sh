#!/bin/bash
set -eu
if [ ! -f "$PGDATA/PG_VERSION" ]; then
    initdb --auth-host scram-sha-256 --auth-local trust --pwfile <(echo "$POSTGRES_PASSWORD")
    echo "host all all all scram-sha-256" >>"$PGDATA/pg_hba.conf"
fi
exec postgres -c listen_addresses='*'
