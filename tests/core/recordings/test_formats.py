import numpy as np
import pytest
import scipy.io

from tests.core.recordings import sample_files
from tests.core.recordings.sample_files import FILES, RATE_HZ, VIEW, two_channels
from tinybearing.recordings import ReadOptions, read_recording, windows
from tinybearing.recordings.snapshots import dated_snapshots
from tinybearing_compiler.errors import InputError

TABLE = two_channels(70_000)


@pytest.mark.parametrize("name", FILES)
def test_each_format_lists_its_channels_and_gives_its_rate_and_samples(tmp_path, name):
    write, channel = FILES[name]
    write(tmp_path / name, TABLE)
    with pytest.raises(InputError, match=f"2 channels .*'{channel}'.*`channel`"):
        read_recording(tmp_path / name)
    recording = read_recording(tmp_path / name, ReadOptions(RATE_HZ if name == "a.npy" else None, channel))
    assert recording.sample_rate_hz == pytest.approx(RATE_HZ)
    np.testing.assert_allclose(recording.samples(), TABLE[:, 1], atol=2e-5)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("array", [TABLE, TABLE.T, TABLE[None], (TABLE * 1000).astype(">i2")])
def test_an_array_may_lie_either_way_round(tmp_path, array, order):
    np.save(tmp_path / "a.npy", np.asarray(array, order=order))
    expected = array[1] if len(array) == 2 else array[..., 1].ravel()
    np.testing.assert_array_equal(
        read_recording(tmp_path / "a.npy", ReadOptions(RATE_HZ, "2")).samples(), expected
    )


def test_a_variable_of_times_gives_the_rate_and_is_no_channel(tmp_path):
    scipy.io.savemat(tmp_path / "a.mat", {"t": np.arange(len(TABLE)) / 51_200, "x": TABLE[:, 0]})
    assert read_recording(tmp_path / "a.mat").sample_rate_hz == 51_200


def test_a_file_is_known_by_its_content(tmp_path):
    sample_files.wav(tmp_path / "a.wav", TABLE[:, 0])
    assert read_recording((tmp_path / "a.wav").rename(tmp_path / "a.csv")).sample_rate_hz == RATE_HZ


def test_a_spectrum_is_not_taken_for_a_signal(tmp_path):
    sample_files.uff(tmp_path / "a.uff", TABLE[:100], function_type=2)
    with pytest.raises(InputError, match="spectrum"):
        read_recording(tmp_path / "a.uff")


def test_options_override_the_file_but_never_silently(tmp_path, caplog):
    sample_files.tdms(tmp_path / "a.tdms", TABLE)
    recording = read_recording(tmp_path / "a.tdms", ReadOptions(48_000, "x", "V", 100))
    assert (recording.sample_rate_hz, recording.g_per_unit) == (48_000, 10)
    assert "the file says 12000 Hz" in caplog.text
    assert "the file says 'g'" in caplog.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (ReadOptions(3200), "sampled too slowly, at 3,200 Hz"),
        (ReadOptions(1e9), "sampled too fast"),
        (ReadOptions(float("nan")), "sampled too"),
        (ReadOptions(RATE_HZ, "z"), "no channel 'z': `channel` takes '1'"),
        (ReadOptions(RATE_HZ, None, "g", 100), "`sensitivity_mv_per_g` is for a signal in volts"),
        (ReadOptions(RATE_HZ, None, "V", 0), "above 0"),
    ],
)
def test_options_that_cannot_be_right_are_refused(tmp_path, options, message):
    np.save(tmp_path / "a.npy", TABLE[:, 0])
    with pytest.raises(InputError, match=message):
        read_recording(tmp_path / "a.npy", options)


def test_snapshots_are_sorted_by_the_dates_in_their_names(tmp_path):
    names = [
        "2004.02.17.10.32.39",
        "pump7_20230105_0930.wav",
        "a 2023-02-01.csv",
        "2023-02-01T08-00-05_COM3.wav",
    ]
    for name in [*names, "README.md", ".DS_Store", "manifest.csv", "trend.html"]:
        (tmp_path / name).touch()
    assert [(snapshot.path.name, str(snapshot.time)) for snapshot in dated_snapshots(tmp_path)] == list(
        zip(
            names,
            ["2004-02-17 10:32:39", "2023-01-05 09:30:00", "2023-02-01 00:00:00", "2023-02-01 08:00:05"],
            strict=True,
        )
    )
    (tmp_path / "01-02-2024.wav").touch()
    with pytest.raises(InputError, match=r"01-02-2024\.wav: its name has no date, year first"):
        dated_snapshots(tmp_path)


@pytest.mark.parametrize(
    ("name", "options", "rate_hz", "length", "first"),
    [
        ("adi_cbm/1800_HOR_GS_BaLo_WA_00lb.Wfm.csv", (None, "2"), 20_000, 40_000, 0.85353088),
        ("cwru/174.mat", (48_000, "X173_FE_time"), 48_000, 63_788, 0.01766909),
        ("hit_mfs/OR5_900.mat", (51_200,), 51_200, 262_144, -0.01469),
        ("ims2/2004.02.17.10.32.39", (20_480, "1"), 20_480, 20_480, 0.061),
        ("st_datalog2/iis3dwb_acc.dat", (None, "z"), 26_752, 281_000, 2226 * 0.000488),
        ("uestc/I_1000_1.mat", (), 20_000, 262_144, 0.80005429),
        ("uff/Sample_UFF58b_bin.uff", (), 65_536, 79_292, -0.01475526),
    ],
)
def test_makers_own_files_open(data_dir, name, options, rate_hz, length, first):
    recording = read_recording(data_dir / "originals" / name, ReadOptions(*options))
    samples = recording.samples()
    assert (recording.sample_rate_hz, len(samples), samples[0]) == pytest.approx((rate_hz, length, first))
    assert list(windows(recording, VIEW))


@pytest.mark.parametrize(
    ("name", "options", "reason"),
    [
        ("esp32_fan_csv/0000.csv", (), "3 channels.*`rate_hz`"),
        ("femto/acc_01041.csv", (25_600, "5"), r"too short, at 0\.1 s"),
        ("phyphox/2_3sarok2.csv", (None, "Linear Acceleration x"), r"too slowly, at 99\.\d+ Hz"),
        ("tdms/big_endian.tdms", (None, "Phase sweep"), "too slowly, at 1,000 Hz"),
        ("tdms/raw1.tdms", (None, "Second Chan"), r"too short, at 0\.04"),
        ("uff/time-history-not-all-columns-filled.uff", (), "too short"),
    ],
)
def test_the_others_are_refused_for_a_true_reason(data_dir, name, options, reason):
    with pytest.raises(InputError, match=reason):
        list(windows(read_recording(data_dir / "originals" / name, ReadOptions(*options)), VIEW))
