import pytest

from tests.support.sip_loss import lossy_calls


@pytest.mark.looptime
async def test_calls_complete_when_a_tenth_of_the_messages_are_lost():
    completed, held, wire = await lossy_calls(200, 0.1)
    assert wire.lost > 100
    assert (completed, held) == (200, 0)
