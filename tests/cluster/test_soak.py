"""The soak of benchmarks/, in short. Memory is left to the long one."""

from benchmarks.soak import failures, soak
from tests.support.needs import program


async def test_hang_ups_and_a_failing_site_leave_sockets_and_tasks_level_and_one_record_a_call(tmp_path):
    program("sipp")
    levels, callers, records, faults = await soak(tmp_path, calls=200, rate=40, rounds=2)
    assert not failures(levels, callers, records, faults)
    assert {record["reason"] for record in records} >= {"hangup", "cancelled", "error"}
