import pickle
import struct
import subprocess
import sys
import zipfile
import zlib
from types import SimpleNamespace

import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.core.recordings.sample_files import FILES, RATE_HZ, two_channels
from tinybearing.recordings import ReadOptions, read_recording, windows
from tinybearing_compiler.errors import InputError

SMALL_VIEW = SimpleNamespace(sample_rate_hz=10_240, window_samples=32, min_samples=8)
MEMORY_CAP_BYTES = 2**30


@pytest.mark.parametrize("name", FILES)
def test_a_corrupt_file_is_read_or_refused_in_one_line(tmp_path, name):
    path, (write, channel) = tmp_path / name, FILES[name]
    write(path, two_channels(70))
    whole = path.read_bytes()

    @settings(max_examples=60)
    @given(st.dictionaries(st.integers(0, len(whole) - 1), st.integers(0, 255), min_size=1, max_size=4))
    def check(changes):
        path.write_bytes(bytes(changes.get(index, byte) for index, byte in enumerate(whole)))
        try:
            found = list(windows(read_recording(path, ReadOptions(RATE_HZ, channel)), SMALL_VIEW))
        except InputError as error:
            assert str(error).startswith(f"{path}: ")
            assert "\n" not in str(error)
        else:
            assert all(np.isfinite(window.scale) for window in found)

    check()


# Text and ST's datalog do not state their length.
@pytest.mark.parametrize("name", sorted(set(FILES) - {"a.csv", "iis3dwb_acc.dat"}))
def test_a_truncated_file_is_refused(tmp_path, name):
    path, (write, channel) = tmp_path / name, FILES[name]
    write(path, two_channels(20_000))
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 4 // 5])
    with pytest.raises(InputError, match="cut short"):
        read_recording(path, ReadOptions(RATE_HZ, channel)).samples()


class Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


@pytest.mark.parametrize("name", ["a.npy", "a.npz", "a.pickle"])
def test_nothing_is_unpickled(tmp_path, name):
    array = np.array([Touches(tmp_path / "ran")] * 100, object)
    with (tmp_path / name).open("wb") as file:
        {"a.npy": np.save, "a.npz": np.savez, "a.pickle": lambda f, a: pickle.dump(a, f)}[name](file, array)
    with pytest.raises(InputError):
        read_recording(tmp_path / name, ReadOptions(RATE_HZ))
    assert not (tmp_path / "ran").exists()


def test_hdf5_never_reads_another_file(tmp_path):
    (tmp_path / "private").write_bytes(bytes(range(200)))
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("x", (200,), "u1", external=[(str(tmp_path / "private"), 0, 200)])
    with pytest.raises(InputError, match="no signal"):
        read_recording(tmp_path / "a.h5", ReadOptions(RATE_HZ))


def matlab_bomb(path):
    packer = zlib.compressobj(1)
    body = b"".join(packer.compress(bytes(2**20)) for _ in range(300)) + packer.flush()
    path.write_bytes(b"MATLAB 5".ljust(124) + b"\0\1IM" + struct.pack("<II", 15, len(body)) + body)


def npz_bomb(path):
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as file,
        file.open("x.npy", "w") as member,
    ):
        for _ in range(300):
            member.write(bytes(2**20))


def endless_hdf5(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("x", (10**12,), "f8", chunks=(1024,))


def boastful_npy(path):
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(
            file, {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
        )


def sparse(start):
    def write(path):
        with path.open("wb") as file:
            file.write(start)
            file.truncate(4 * 2**30)

    return write


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (matlab_bomb, "over the limit of 256 MiB"),
        (npz_bomb, "over the limit of 256 MiB"),
        (endless_hdf5, "hours, over the limit of 24"),
        (boastful_npy, "cut short"),
        (sparse(b"MATLAB 5"), "over the limit of 256 MiB"),
        (sparse(b"    -1\n    58\n"), "over the limit of 256 MiB"),
        (sparse(b"1" * 1000), "a line is over"),
    ],
)
def test_an_oversized_file_is_refused_under_a_memory_cap(tmp_path, write, message):
    write(tmp_path / "huge")
    script = (
        f"import resource, sys; resource.setrlimit(resource.RLIMIT_DATA, ({MEMORY_CAP_BYTES},) * 2); "
        "from tinybearing.recordings import *; read_recording(sys.argv[1], ReadOptions(12_000))"
    )
    result = subprocess.run([sys.executable, "-c", script, tmp_path / "huge"], capture_output=True, text=True)
    last_line = result.stderr.splitlines()[-1]
    assert last_line.startswith("tinybearing_compiler.errors.InputError")
    assert message in last_line
