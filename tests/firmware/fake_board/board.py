"""The firmware's real application, compiled for the host, on the fake board beside this file."""

import _ctypes
import ctypes
import shutil
import tempfile
import threading
from pathlib import Path

import numpy as np

from tests.firmware.fake_board.build import ARENA_OUTPUT_OFFSET, application_library
from tinybearing.protocol.frames import Frame, FrameReader, encode
from tinybearing.protocol.layout import pack
from tinybearing.protocol.messages import Hello, Reset
from tinybearing_compiler.graph import reference

SECTOR_BYTES = 8192
BLANK_FLASH = b"\xff" * (2 * SECTOR_BYTES)
G_PER_COUNT = 1 / 2048
ALARM_BACKUP_BYTES = 12
CONDITIONS = ("unjudged", "healthy", "fault", "sensor-fault")


class Panel(ctypes.Structure):
    _fields_ = (
        ("verdict", ctypes.c_char_p),
        ("detail", ctypes.c_char_p),
        ("condition", ctypes.c_int),
        ("confidence_percent", ctypes.c_uint8),
        ("has_level", ctypes.c_bool),
        ("velocity_rms_um_s", ctypes.c_uint32),
        ("zone", ctypes.c_char),
        ("learning", ctypes.c_bool),
        ("alarm", ctypes.c_bool),
    )


class FakeBoard:
    """Time passes only when asked. The network is `graph`, which a test may set to other than the model's."""

    def __init__(self, model, flash=BLANK_FLASH):
        self.model, self.graph = model, model.graph
        self.window_s = model.view.window_samples / model.view.sample_rate_hz
        self.lock = threading.RLock()
        self._folder = tempfile.TemporaryDirectory()
        # A copy of its own, so that two boards share no statics.
        self._path = shutil.copy(application_library(model), Path(self._folder.name))
        self._network = ctypes.CFUNCTYPE(None, ctypes.POINTER(ctypes.c_int8))(self._run_network)
        self._buffer = ctypes.create_string_buffer(1 << 20)
        self._signal = np.zeros(0, np.int16)
        self._library = None
        self.power_on(flash)

    def power_on(self, flash=None, reset=Reset()):  # noqa: B008
        """Loads the library again, which sets its statics back. The alarm's backup stays, as in SRAM."""
        with self.lock:
            flash, backup = flash or self.flash, b"\xa5" * ALARM_BACKUP_BYTES
            if self._library:
                backup = self.alarm_backup.raw
                _ctypes.dlclose(self._library._handle)
            self._library = ctypes.CDLL(str(self._path))
            self._library.fake_take_sent.restype = ctypes.c_size_t
            self._bytes("fake_flash", len(flash))[:] = flash
            self.alarm_backup[:] = backup
            self._bytes("fake_reset", len(pack(reset)))[:] = pack(reset)
            self.set("fake_network", ctypes.cast(self._network, ctypes.c_void_p).value, ctypes.c_void_p)
            self._play()
            self._library.tb_app_start()

    def _bytes(self, name, count):
        return (ctypes.c_char * count).in_dll(self._library, name)

    def get(self, name, kind=ctypes.c_uint32):
        return kind.in_dll(self._library, name).value

    def set(self, name, value, kind=ctypes.c_uint32):
        kind.in_dll(self._library, name).value = value

    @property
    def flash(self):
        assert self.get("fake_flash_misuses") == 0
        return self._bytes("fake_flash", len(BLANK_FLASH)).raw

    @property
    def alarm_backup(self):
        return self._bytes("tb_alarm_backup", ALARM_BACKUP_BYTES)

    @property
    def panel(self):
        return Panel.in_dll(self._library, "fake_panel")

    def press_button(self):
        self.set("fake_button", True, ctypes.c_bool)

    def play(self, signal_g):
        """The sensor loops over this. With no samples it is absent."""
        with self.lock:
            self._signal = np.clip(np.round(np.asarray(signal_g) / G_PER_COUNT), -32767, 32767).astype(
                np.int16
            )
            self._play()

    def _play(self):
        samples = self._signal.ctypes.data_as(ctypes.c_void_p)
        self._library.fake_play(samples, ctypes.c_size_t(len(self._signal)), ctypes.c_float(G_PER_COUNT))

    def _run_network(self, arena):
        features = np.ctypeslib.as_array(arena, (self.graph.input.size,))
        for index, logit in enumerate(reference.run(self.graph, features.copy()).ravel()):
            arena[ARENA_OUTPUT_OFFSET + index] = logit

    def stall(self, seconds):
        with self.lock:
            self._library.fake_stall(round(seconds * 1000))

    def exchange(self, received=b"", seconds=0.0):
        """The bytes that the board sends, given these and this much time."""
        with self.lock:
            self._library.fake_receive(received, ctypes.c_size_t(len(received)))
            self._library.fake_run(round(seconds * 1000))
            count = self._library.fake_take_sent(self._buffer, ctypes.c_size_t(len(self._buffer)))
            return ctypes.string_at(self._buffer, count)

    def run(self, seconds):
        """The messages that the board sends in this time."""
        return [frame.message for frame in FrameReader().feed(self.exchange(seconds=seconds))]

    def ask(self, request):
        """The last message of the answer, or None."""
        frames = FrameReader().feed(self.exchange(encode(Frame(7, request))))
        return next(reversed([frame.message for frame in frames if frame.sequence == 7]), None)

    @property
    def greeting(self):
        return self.ask(Hello())
