import pytest
from hypothesis import HealthCheck, settings

from tests.support.dialogs import caller_in
from tests.support.site import serve_site

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture
def call(tmp_path):
    """`await call(document, *what_the_caller_does)` runs it in the text channel."""
    return caller_in(tmp_path)


@pytest.fixture
async def site():
    async with serve_site() as running:
        yield running
