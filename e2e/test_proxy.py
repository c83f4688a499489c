"""The proxy that other tests put in front of Phoenix."""

import httpx
import pytest

from devtools.proxy import Proxy
from phoenix_harbor_fakes.phoenix import Drop, LoseReply, Status

UPLOAD = b'{"name": "birds", "action": "create", "inputs": [{"animal": "heron"}]}'


def upload(proxy):
    headers = {"content-type": "application/json"}
    return httpx.post(f"{proxy.url}/v1/datasets/upload?sync=true", content=UPLOAD, headers=headers)


def test_it_forwards_and_counts(fake_phoenix):
    with Proxy(fake_phoenix.url) as proxy:
        reply = upload(proxy)

    assert reply.json()["data"]["dataset_id"] == fake_phoenix.datasets[0].id
    assert proxy.requests.writes.request_bytes == len(UPLOAD)
    assert proxy.requests.response_bytes == reply.num_bytes_downloaded


def test_only_a_lost_reply_reaches_the_server(fake_phoenix):
    with Proxy(fake_phoenix.url) as proxy:
        for nth, fault in enumerate([Status(429, retry_after=2), Drop(), LoseReply()], 1):
            proxy.faults.inject(fault, nth=nth)

        throttled = upload(proxy)
        for stored in (0, 1):
            with pytest.raises(httpx.TransportError):
                upload(proxy)
            assert len(fake_phoenix.datasets) == stored

    assert (throttled.status_code, throttled.headers["retry-after"]) == (429, "2")
