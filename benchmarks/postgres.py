"""The rates on PostgreSQL, in a new database and in one that holds a million spans."""

import argparse
from dataclasses import replace
from pathlib import Path

from benchmarks.measuring import COMMAND, MB, Rows, timed, typical_scenario
from benchmarks.servers import OnPostgres, new_server
from benchmarks.wire import Wire
from phoenix_harbor_fakes.simulator import Simulator

TRIALS = 300
COPIES = 83
# Phoenix would take hours to store as many. The copies get ids of their own, spread as real ones.
_COPY_TRACES = f"""
    CREATE TEMPORARY TABLE copies AS
        SELECT id, n, nextval(pg_get_serial_sequence('traces', 'id')) AS new_id
        FROM traces, generate_series(1, {COPIES}) n;
    INSERT INTO traces (id, project_rowid, trace_id, start_time, end_time)
        SELECT new_id, project_rowid, md5(trace_id || n), start_time, end_time
        FROM traces JOIN copies USING (id);
    INSERT INTO spans (trace_rowid, span_id, parent_id, {{columns}})
        SELECT new_id, left(md5(span_id || n), 16), left(md5(parent_id || n), 16), {{columns}}
        FROM spans JOIN copies ON copies.id = trace_rowid;
    ANALYZE
"""
_OTHER_COLUMNS = """
    SELECT string_agg(column_name, ', ') FROM information_schema.columns
    WHERE table_name = 'spans' AND column_name NOT IN ('id', 'trace_rowid', 'span_id', 'parent_id')
"""


def postgres(simulator: Simulator, _: argparse.Namespace) -> Rows:
    scenario = replace(typical_scenario(TRIALS), vary_by_job=True)
    first, second, third = (simulator.play_sync(scenario).folder for _ in range(3))
    with new_server("postgres") as server:
        assert isinstance(server, OnPostgres)
        yield _ingest(server, "typical trials", first)
        yield _ingest(server, "trials, `trace_mode=null`", second, "--trace-mode=null")
        server.sql(_COPY_TRACES.format(columns=server.sql(_OTHER_COLUMNS)))
        server.sql("CHECKPOINT")
        yield _ingest(server, f"typical trials, beside {server.count('spans'):,} spans", third)


def _ingest(server: OnPostgres, what: str, job: Path, *options: str) -> list[str]:
    def meters() -> list[float]:
        cpu = (server.cpu_seconds(), server.database_cpu_seconds())
        return [*cpu, server.stored_bytes(), server.count("spans")]

    before = meters()
    with Wire(server.url, latency=0) as wire:
        run = timed([COMMAND, "ingest", job, "--endpoint", wire.url, *options])
    phoenix, database, stored, spans = (
        now - then for now, then in zip(meters(), before, strict=True)
    )
    return [
        "`ingest`, on PostgreSQL",
        f"{TRIALS} {what}",
        f"{run.seconds:.0f} s; CPU: Phoenix {phoenix:.0f} s, PostgreSQL {database:.0f} s; "
        f"{spans:,.0f} spans; sent {wire.sent_bytes / MB:.1f} MB; stored {stored / MB:.1f} MB",
    ]
