import pytest


@pytest.fixture(params=["live", "ingested"])
def recorded(request, record, simulator, ingest):
    """Plays a job and records it, once with the plugin and once from its folder."""

    def ingested(scenario, **options):
        job = simulator.play_sync(scenario)
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
        code, report = ingest(job.folder, *flags)
        assert code == 0, report
        return job

    return record if request.param == "live" else ingested
