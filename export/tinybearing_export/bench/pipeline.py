"""The whole of `tb_judge` on the emulated Cortex-M4: its bits, and its share of the processor."""

import struct
from dataclasses import asdict, astuple, dataclass

from tinybearing.decision import DECISION_BYTES, STATE_BYTES, State
from tinybearing.levels import LEVELS_BYTES
from tinybearing.machine import Machine
from tinybearing.model import Model
from tinybearing.pipeline import Judgement, judge
from tinybearing.recordings import recording_from_array, windows
from tinybearing.simulator import EXAMPLE_MACHINE, simulate
from tinybearing.toolchain import firmware_dir
from tinybearing.window import SAMPLE_RATE_HZ, Window
from tinybearing_compiler.code_generation import NetworkCode
from tinybearing_compiler.cycle_model.processor import Processor
from tinybearing_compiler.cycle_model.program import build_program
from tinybearing_export.library import core_sources, is_library_source
from tinybearing_export.sources import generated_sources

STAGES = ("spectrum", "levels", "view", "network", "decision")
# The work depends a little on the signal, so a machine with each of these labels is timed.
_LABELS = ("healthy", "outer")
# Long enough for two windows of any view.
_SIGNAL_S = 5
_HARNESS = """
#include <string.h>
#include "tinybearing.h"

int16_t samples[TB_WINDOW_SAMPLES];
int8_t features[TB_NETWORK_INPUT_BYTES];
tb_window_t window;
tb_machine_t machine;
tb_state_t state;
tb_judgement_t judgement;
static tb_workspace_t workspace;

void stage_ended(void *context, tb_stage_t stage, const int8_t *values) {
    if (context && stage == TB_STAGE_VIEW) {
        memcpy(context, values, sizeof features);
    }
}

void judge(int8_t *kept_features) {
    tb_judge(&window, &machine, &state, &workspace, &judgement, stage_ended, kept_features);
}
"""
# The part of tb_judgement_t before its logits.
_JUDGEMENT = struct.Struct(f"<{DECISION_BYTES}s{-DECISION_BYTES % 4}x{LEVELS_BYTES}sI")


@dataclass(frozen=True)
class StageBytes:
    """What each stage leaves behind, in a form that host and chip share."""

    features: bytes
    shaft_millirpm: int
    logits: bytes
    levels: bytes
    decision: bytes
    state: bytes

    @classmethod
    def of(cls, model: Model, judgement: Judgement, state: State) -> "StageBytes":
        return cls(
            judgement.features.values.tobytes(),
            judgement.features.signs.shaft_millirpm,
            judgement.logits.tobytes(),
            judgement.levels.to_bytes(),
            judgement.decision.to_bytes(model.info.labels),
            state.to_bytes(),
        )


class CompiledPipeline:
    """Its state starts fresh, and carries from window to window as on a board."""

    def __init__(self, model: Model, code: NetworkCode) -> None:
        generated = {name: text for name, text in generated_sources(model).items() if is_library_source(name)}
        elf = build_program(
            generated | code.files | {"harness.c": _HARNESS},
            ["judge", "samples", "features"],
            [*(path for path in core_sources() if path.suffix != ".h"), *code.backend.sources],
            [firmware_dir() / "core", *code.backend.include_dirs],
        )
        self._graph, self._target = model.graph, code.target
        self._processor = Processor(elf)

    def judge(self, window: Window, machine: Machine) -> StageBytes:
        self._load(window, machine)
        self._processor.call("judge", "features")
        judgement = self._processor.read("judgement", _JUDGEMENT.size + self._graph.output.size)
        decision, levels, shaft_millirpm = _JUDGEMENT.unpack_from(judgement)
        features = self._processor.read("features", self._graph.input.size)
        state = self._processor.read("state", STATE_BYTES)
        return StageBytes(features, shaft_millirpm, judgement[_JUDGEMENT.size :], levels, decision, state)

    def stage_cycles(self, window: Window, machine: Machine) -> dict[str, int]:
        self._load(window, machine)
        measurement = self._processor.measure(
            "judge", 0, markers=["stage_ended"], flash_wait_states=self._target.flash_wait_states
        )
        *sections, _ = measurement.sections
        return {stage: section.cycles for stage, section in zip(STAGES, sections, strict=True)}

    def _load(self, window: Window, machine: Machine) -> None:
        processor = self._processor
        fields = processor.address("samples"), len(window.samples), window.scale, window.flags
        processor.write("samples", window.samples.astype("<i2").tobytes())
        processor.write("window", struct.pack("<IIfB", *fields))
        processor.write("machine", struct.pack("<5I", *astuple(machine)))


@dataclass(frozen=True)
class PipelineCost:
    """`cpu_percent` is for windows with no gap between them, on the signal that takes the most cycles."""

    stage_cycles: dict[str, int]
    cpu_percent: float
    mismatches: list[str]


def measure_pipeline(model: Model, code: NetworkCode) -> PipelineCost:
    """Checks the first window of each simulated machine against Python, and times the second."""
    view, costs, mismatches = model.view, [], []
    for label in _LABELS:
        signal = recording_from_array(simulate(label, EXAMPLE_MACHINE, _SIGNAL_S), SAMPLE_RATE_HZ)
        first, second, *_ = windows(signal, view)
        compiled = CompiledPipeline(model, code)
        found = asdict(compiled.judge(first, EXAMPLE_MACHINE))
        expected = asdict(StageBytes.of(model, *judge(model, first, EXAMPLE_MACHINE, State())))
        wrong = [stage for stage in expected if found[stage] != expected[stage]]
        mismatches += [
            f"the compiled pipeline differs from the reference in its {stage}" for stage in wrong[:1]
        ]
        costs.append(compiled.stage_cycles(second, EXAMPLE_MACHINE))
    slowest = max(costs, key=lambda stages: sum(stages.values()))
    window_cycles = code.target.clock_hz * view.window_samples / view.sample_rate_hz
    return PipelineCost(slowest, 100 * sum(slowest.values()) / window_cycles, list(dict.fromkeys(mismatches)))
