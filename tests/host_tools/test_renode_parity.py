"""The firmware in Renode against the Python reference, over its serial line."""

from dataclasses import replace
from itertools import islice

import pytest
from elftools.elf.elffile import ELFFile

from tests.core import signals
from tests.host_tools.renode_sessions import CWRU_FILES, CWRU_MACHINE, booted, cwru_recording
from tests.host_tools.sessions import judged
from tinybearing.model import load_model
from tinybearing.recordings import recording_from_array, windows
from tinybearing.simulator import simulate
from tinybearing.window import Window, WindowFlags
from tinybearing_compiler.errors import JobError
from tinybearing_compiler.graph import reference
from tinybearing_compiler.operators import FullyConnected
from tinybearing_export.exporting import cached_export
from tinybearing_host.monitor.replay import Replay
from tinybearing_host.monitor.session import monitor

BUILDS = [
    ("image-cwru", "tuned"),
    ("image-cwru", "cmsis-nn"),
    ("spectrum-cwru", "tuned"),
    ("default", "tuned"),
]


@pytest.fixture(scope="module", params=BUILDS, ids="-".join)
def firmware(request):
    with booted(*request.param) as (_, plan):
        yield load_model(request.param[0]), plan


def replayed(plan, replayed_windows):
    return monitor(replace(plan, replay=lambda _: Replay(iter(replayed_windows), CWRU_MACHINE)))


def simulated_windows(view, label, count):
    return list(
        islice(windows(recording_from_array(simulate(label, CWRU_MACHINE, 4, 1), 10_240), view), count)
    )


def extreme_windows(view):
    named = signals.extreme_windows(view.window_samples)
    chosen = [named[name] for name in ("silence", "bottom rail", "nyquist", "random rails", "last impulse")]
    shortest = named["quiet inner"][: view.min_samples]
    return [Window(samples, 2.0**-11, WindowFlags.SCALE_IS_G) for samples in [*chosen, shortest]]


def test_simulated_and_extreme_signals_are_bit_exact(firmware):
    model, plan = firmware
    sent = simulated_windows(model.view, "inner", 2) + extreme_windows(model.view)
    events = judged(replayed(plan, sent))
    assert [event.verified for event in events] == [True] * len(sent)
    assert events[2].verdict == "sensor-fault"
    assert all(milliseconds > 0 for milliseconds in events[0].stage_ms.values())
    assert 0 < events[-1].counters.stack_used_bytes < 0.8 * events[-1].counters.stack_bytes


def test_real_recordings_are_bit_exact(firmware, data_dir):
    model, plan = firmware
    sent = [next(windows(cwru_recording(data_dir, label), model.view)) for label in CWRU_FILES]
    assert [event.verified for event in judged(replayed(replace(plan, model=model), sent))] == [True] * 3


def weight_address(model, elf):
    """Of the last layer's first weight, which the cmsis-nn engine keeps as it is in the model."""
    weights = [layer for layer in model.graph.layers if isinstance(layer, FullyConnected)][-1].weights
    with elf.open("rb") as stream:
        firmware = ELFFile(stream)
        [copy] = firmware.get_section_by_name(".symtab").get_symbol_by_name("tb_model_tflite")
        segment = next(firmware.iter_segments("PT_LOAD"))
        image = bytearray(segment.data())
    start = copy["st_value"] - segment["p_vaddr"]
    image[start : start + copy["st_size"]] = bytes(copy["st_size"])
    return segment["p_vaddr"] + image.index(weights.tobytes()), weights


def test_one_changed_weight_fails_the_check_in_the_logits():
    model = load_model("image-cwru")
    address, weights = weight_address(model, cached_export("image-cwru", "cmsis-nn") / "firmware.elf")
    sent = simulated_windows(model.view, "outer", 1)
    last = model.graph.layers[-1]
    features = model.view.features(model.view.spectrum(sent[0].samples), CWRU_MACHINE).values
    busiest = int(reference.run_all(model.graph, features)[last.inputs[0]].argmax())
    with booted("image-cwru", "cmsis-nn") as (board, plan):
        board.command(f"sysbus WriteByte {address + busiest} {int(weights.ravel()[busiest]) & 0xFF ^ 0x80}")
        events = []
        with pytest.raises(JobError, match=r"1 of 1 windows .* first in the logits"):
            events.extend(replayed(replace(plan, model=model), sent))
    assert [(event.verified, event.mismatch) for event in judged(events)] == [(False, "logits")]
