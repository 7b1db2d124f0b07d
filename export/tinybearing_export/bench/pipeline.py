"""The share of the processor that a model takes from samples to verdict, with no gap between windows."""

from dataclasses import asdict, dataclass

from tinybearing.decision import State
from tinybearing.model import Model
from tinybearing.pipeline import judge
from tinybearing.recordings import recording_from_array, windows
from tinybearing.simulator import EXAMPLE_MACHINE, simulate
from tinybearing.window import SAMPLE_RATE_HZ
from tinybearing_compiler.backends.network import Network
from tinybearing_compiler.cycle_model.flash_model import CLOCK_HZ
from tinybearing_export.compiled_pipeline import CompiledPipeline, StageBytes

# The work depends a little on the signal, so the dearer of these counts.
_LABELS = ("healthy", "outer")
_SIGNAL_S = 5


@dataclass(frozen=True)
class PipelineCost:
    stage_cycles: dict[str, int]
    cpu_percent: float
    mismatches: list[str]


def measure_pipeline(model: Model, network: Network) -> PipelineCost:
    """Checks the first window of each simulated machine against Python, and prices the second."""
    view, costs, mismatches = model.view, [], []
    for label in _LABELS:
        signal = recording_from_array(simulate(label, EXAMPLE_MACHINE, _SIGNAL_S), SAMPLE_RATE_HZ)
        first, second, *_ = windows(signal, view)
        compiled = CompiledPipeline(model, network)
        found = asdict(compiled.judge(first, EXAMPLE_MACHINE))
        expected = asdict(StageBytes.of(model, *judge(model, first, EXAMPLE_MACHINE, State())))
        wrong = [stage for stage in expected if found[stage] != expected[stage]]
        mismatches += [
            f"the compiled pipeline differs from the reference in its {stage}" for stage in wrong[:1]
        ]
        costs.append(compiled.stage_cycles(second, EXAMPLE_MACHINE))
    dearest = max(costs, key=lambda stages: sum(stages.values()))
    window_cycles = CLOCK_HZ * view.window_samples / view.sample_rate_hz
    return PipelineCost(dearest, 100 * sum(dearest.values()) / window_cycles, list(dict.fromkeys(mismatches)))
