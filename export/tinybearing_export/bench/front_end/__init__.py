"""Times a view's front end, from samples to features, beside the same result from CMSIS-DSP."""

import numpy as np
from numpy.typing import NDArray

from tinybearing.simulator import EXAMPLE_MACHINE, simulate
from tinybearing.views.view import Features, View
from tinybearing.window import SAMPLE_RATE_HZ
from tinybearing_compiler.cycle_model.cost import Cost
from tinybearing_compiler.errors import JobError
from tinybearing_export.bench.front_end.baseline import baseline_program
from tinybearing_export.bench.front_end.compiled import CompiledFrontEnd, tuned_program

# The baseline rounds in other places, so its int8 features may differ by this root mean square.
BASELINE_TOLERANCE_STEPS = 1.5


def measure_front_end(view: View) -> dict[str, Cost]:
    """Runs both on one simulated window, and checks what each gives against the Python definition."""
    samples = _example_window(view)
    expected = view.features(view.spectrum(samples), EXAMPLE_MACHINE)
    programs = {"cmsis-dsp": (baseline_program, BASELINE_TOLERANCE_STEPS), "tuned": (tuned_program, 0.0)}
    costs = {}
    for name, (program, tolerance_steps) in programs.items():
        features, costs[name] = CompiledFrontEnd(view, program(view)).measure(samples, EXAMPLE_MACHINE)
        if (error_steps := _difference_steps(features, expected)) > tolerance_steps:
            raise JobError(f"the {name} front end of the {view.name} view is {error_steps:.2f} steps off")
    return costs


def _example_window(view: View) -> NDArray[np.int16]:
    signal = simulate("outer", EXAMPLE_MACHINE, view.window_samples / SAMPLE_RATE_HZ + 1, seed=1)
    window = signal[: view.window_samples]
    return np.rint(window * (30_000 / np.abs(window).max())).astype(np.int16)


def _difference_steps(features: Features, expected: Features) -> float:
    return float(np.sqrt(np.mean(np.square(features.values.astype(np.int32) - expected.values))))
