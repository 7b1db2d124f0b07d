from dataclasses import replace

import pytest

from tinybearing.views import VIEWS
from tinybearing_compiler.errors import JobError
from tinybearing_export.bench import front_end as front_end_bench
from tinybearing_export.bench.front_end import measure_front_end
from tinybearing_export.memory_budget import network_target


@pytest.mark.parametrize("name", VIEWS)
def test_both_front_ends_give_the_views_features_and_are_priced(name):
    costs = measure_front_end(VIEWS[name], network_target(None))
    assert list(costs) == ["cmsis-dsp", "tuned"]
    for cost in costs.values():
        assert cost.cycles > cost.instructions > VIEWS[name].window_samples
        assert cost.ram_bytes > 4 * VIEWS[name].window_samples


@pytest.mark.parametrize(("program", "name"), [("baseline_program", "cmsis-dsp"), ("tuned_program", "tuned")])
def test_a_front_end_with_a_wrong_constant_is_refused(monkeypatch, program, name):
    view = VIEWS["spectrum"]
    wrong = replace(view, tables=lambda: {**view.tables(), "TB_SPECTRUM_STEPS_PER_OCTAVE": 11})
    build = getattr(front_end_bench, program)
    monkeypatch.setattr(front_end_bench, program, lambda _: build(wrong))
    with pytest.raises(JobError, match=f"the {name} front end"):
        measure_front_end(view, network_target(None))
