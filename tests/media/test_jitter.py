from hypothesis import given
from hypothesis import strategies as st

from vxml_engine.media.jitter import JitterBuffer


def run(ticks, first=0):
    """Each tick lists the packets that arrive in it: a number, or a number with its SSRC and timestamp."""
    buffer, out = JitterBuffer(lambda payload: payload * 2), []
    for arrivals in ticks:
        for packet in arrivals:
            number, ssrc, timestamp = (
                packet if isinstance(packet, tuple) else (packet, 1, first + packet * 160)
            )
            buffer.put(ssrc, (first + number) % 2**16, timestamp % 2**32, bytes([number]) * 160)
        out.append([frame and frame[0] for frame in buffer.take()])
    return out


def flat(ticks):
    return [frame for tick in ticks for frame in tick]


def test_packets_in_order_pass_at_once():
    assert run([[0], [1], [], [2, 3]]) == [[0], [1], [], [2, 3]]


def test_a_gap_is_waited_for_and_then_given_up():
    assert run([[0], [2], [1], [3]]) == [[0], [], [1, 2], [3]]
    assert run([[0], [], [2], [3], [1, 4]]) == [[0], [], [], [None, 2, 3], [4]]


def test_suppressed_silence_keeps_time_and_speech_resumes_at_once():
    out = run([[0], *[[]] * 49, [(1, 1, 8000)], [(2, 1, 8160)]])
    assert flat(out) == [0, *[None] * 49, 1, 2]
    assert out[50][-1] == 1


def test_a_burst_after_a_stall_loses_nothing():
    assert [frame for frame in flat(run([[0], *[[]] * 9, range(1, 11)])) if frame] == list(range(1, 11))


@given(st.integers(1, 2), st.integers(0, 2**32 - 1).filter(lambda start: not 320 < start < 2400))
def test_a_jump_in_timestamp_or_ssrc_loses_nothing(ssrc, start):
    assert flat(run([[0], [1], [(2, ssrc, start)], [(3, ssrc, start + 160)]])) == [0, 1, 2, 3]


@given(
    st.lists(st.lists(st.integers(0, 2), max_size=2), min_size=1, max_size=60),
    st.sampled_from([0, 2**16 - 9, 2**32 - 999]),
)
def test_under_loss_doubles_and_reordering_frames_come_once_and_in_order(delays, first):
    ticks = [[0]] + [[] for _ in range(len(delays) + 9)]
    for number, copies in enumerate(delays, 1):
        for delay in copies:
            ticks[number + delay].append(number)
    frames = [frame for frame in flat(run(ticks, first)) if frame]
    assert frames == sorted(set(frames))
    if all(delays):
        assert len(frames) == len(delays)
