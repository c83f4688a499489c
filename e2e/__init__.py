"""The end-to-end suite: the built wheel, the real Harbor and a real Phoenix in containers."""

import pytest

pytest.register_assert_rewrite("e2e.support")
