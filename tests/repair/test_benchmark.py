"""The benchmark tunes on the decision logic alone. That is fair only if the interpreter does the same."""

import pytest

from benchmarks import repair as benchmark


@pytest.mark.parametrize("strategy", ["thresholds", "utility"])
async def test_a_rehearsal_costs_what_the_call_does(strategy, tmp_path):
    (path := tmp_path / "index.vxml").write_text(benchmark.document(benchmark.Modelled.values))
    policy = benchmark.default(strategy)
    for seed in range(40):
        caller = benchmark.Caller(seed, benchmark.Modelled(2.5))
        real = await benchmark.call(path.as_uri(), policy, caller)
        assert +real.tally == +await benchmark.rehearse(policy, caller), seed
