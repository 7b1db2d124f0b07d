import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tinybearing.recordings import ReadOptions, read_recording
from tinybearing.recordings.recording import Gap
from tinybearing.recordings.time_of_day import column_seconds_of_day
from tinybearing_compiler.errors import InputError

VALUES = np.random.default_rng(0).normal(size=400).round(4)
TIMES = np.arange(400) / 25_600


def saved(folder, lines, newline="\n", encoding="utf-8"):
    path = folder / "recording.csv"
    path.write_bytes(newline.join(lines).encode(encoding))
    return path


def rows(separator=",", times=TIMES, values=VALUES, time_format=".8f"):
    return [f"{time:{time_format}}{separator}{value}" for time, value in zip(times, values, strict=False)]


def gaps(recording):
    return [block.seconds for block in recording.blocks() if isinstance(block, Gap)]


@settings(max_examples=60)
@given(
    marks=st.sampled_from(
        [(",", "."), (", ", "."), *((s, d) for s in [";", "\t", "|", " ", "   "] for d in ".,")]
    ),
    titles=st.sampled_from([[], ["Pump 3, run 2"], ["# logger 1.2", "", "Date;2024-03-01"]]),
    header=st.booleans(),
    quoted=st.booleans(),
    ending=st.sampled_from([[], [""], ["", ""], ["End of data"]]),
    newline=st.sampled_from(["\n", "\r\n", "\r", "\r\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig"]),
)
def test_however_a_table_is_saved_it_reads_the_same(
    tmp_path_factory, marks, titles, header, quoted, ending, newline, encoding
):
    separator, decimal = marks
    table = [["time[s]", "x[g]"]] * header + [row.replace(".", decimal).split("/") for row in rows("/")]
    lines = [separator.join(f'"{cell}"' if quoted else cell for cell in row) for row in table]
    recording = read_recording(
        saved(tmp_path_factory.mktemp("table"), titles + lines + ending, newline, encoding)
    )
    assert recording.sample_rate_hz == 25_600
    assert recording.g_per_unit == (1 if header else None)
    np.testing.assert_array_equal(recording.samples(), VALUES)


@pytest.mark.parametrize("form", ["{}", '"{}"'])
def test_one_column_with_decimal_commas_is_not_two_columns(tmp_path, form):
    path = saved(tmp_path, [form.format(value).replace(".", ",") for value in VALUES])
    np.testing.assert_array_equal(read_recording(path, ReadOptions(12_000)).samples(), VALUES)


@pytest.mark.parametrize(
    ("header", "ticks_per_s", "g_per_unit"),
    [
        (["Time (ms),Accel (m/s²)"], 1e3, 1 / 9.80665),
        (["t_us,accel_mg"], 1e6, 1e-3),
        (["Time,Channel 1", "ms,m/s^2"], 1e3, 1 / 9.80665),
        (["timestamp,Vibration in g"], 1, 1),
        (["Time [µs],Sensor [V]"], 1e6, None),
    ],
)
def test_headings_give_the_units(tmp_path, header, ticks_per_s, g_per_unit):
    recording = read_recording(saved(tmp_path, header + rows(times=TIMES * ticks_per_s)))
    assert (recording.sample_rate_hz, recording.g_per_unit) == (25_600, g_per_unit)


@pytest.mark.parametrize(
    "title", ["Sample rate: 25600 Hz", "# fs = 25.6 kHz", "Sampling Frequency (Hz),25600", "Rate;25.600;;"]
)
def test_a_title_row_gives_the_rate(tmp_path, title):
    recording = read_recording(saved(tmp_path, [title, *map(str, VALUES)]))
    assert recording.sample_rate_hz == 25_600
    np.testing.assert_array_equal(recording.samples(), VALUES)


@given(
    form=st.sampled_from(["{}", " {} ", "2024-03-01T{}Z", "1.3.2024 {}+01:00", "{} PM", "2024年3月1日 {}"]),
    times=st.lists(st.none() | st.times(), min_size=1, max_size=20),
    trimmed=st.booleans(),
)
def test_a_column_of_stamps_gives_each_its_own_time(form, times, trimmed):
    texts = ["" if time is None else time.isoformat() for time in times]
    cells = [form.format(text.removeprefix("0") if trimmed else text) for text in texts]
    expected = [
        np.nan if time is None else time.hour * 3600 + time.minute * 60 + time.second + time.microsecond / 1e6
        for time in times
    ]
    np.testing.assert_allclose(column_seconds_of_day(np.array(cells)), expected, rtol=0, atol=1e-10)


@pytest.mark.parametrize(
    "form",
    [
        "2024-03-01T10:00:{:09.6f}Z",
        "01/03/2024 10:00:{:09.6f}",
        "9:59:{:09.6f}",
        "Wednesday the 13th of March 2024 10:00:{:09.6f}",
    ],
)
def test_clock_times_give_the_rate_and_a_total_row_is_no_sample(tmp_path, form):
    lines = [f"{form.format(time)},{value}" for time, value in zip(TIMES, VALUES, strict=True)]
    recording = read_recording(saved(tmp_path, [*lines, "Total,1234.5"]))
    assert recording.sample_rate_hz == 25_600
    np.testing.assert_array_equal(recording.samples(), VALUES)


@pytest.mark.parametrize("rate_hz", [8000, 10_240, 25_600])
@pytest.mark.parametrize("time_format", [".3f", ".4f", ".5f", ".6g"])
def test_rounded_times_give_the_true_rate_and_no_gaps(tmp_path, rate_hz, time_format):
    times = np.arange(rate_hz) / rate_hz
    recording = read_recording(saved(tmp_path, rows(",", times, np.resize(VALUES, rate_hz), time_format)))
    assert (recording.sample_rate_hz, gaps(recording)) == (rate_hz, [])


def test_a_gap_in_the_times_is_found_and_leaves_the_rate_true(tmp_path):
    lines = rows()
    recording = read_recording(saved(tmp_path, lines[:100] + lines[164:]))
    assert recording.sample_rate_hz == 25_600
    assert gaps(recording) == pytest.approx([64 / 25_600], rel=1e-3)


@pytest.mark.parametrize("every", [2, 4])
def test_rows_between_times_are_samples_too(tmp_path, every):
    values = np.resize(VALUES, 120_001)
    lines = [f"{row / 25_600 if row % every == 0 else ''},{value}" for row, value in enumerate(values)]
    recording = read_recording(saved(tmp_path, [*lines[:400], *lines[800:], ",1234.5"]))
    assert recording.sample_rate_hz == 25_600
    assert gaps(recording) == pytest.approx([400 / 25_600])
    np.testing.assert_array_equal(recording.samples(), values[400:])


def test_a_spoilt_stamp_is_named(tmp_path):
    lines = [f"10:00:{time:09.6f},{value}" for time, value in zip(TIMES, VALUES, strict=True)]
    with pytest.raises(InputError, match="line 201 has 'Subtotal' in column 1"):
        read_recording(saved(tmp_path, [*lines[:200], "Subtotal,12.5", *lines[200:]]))


@pytest.mark.parametrize("header", [["n,x"], [",0"], []])
def test_sample_numbers_are_neither_a_channel_nor_a_rate(tmp_path, header):
    path = saved(tmp_path, header + rows(times=range(400), time_format="d"))
    with pytest.raises(InputError, match="no sample rate: give it with `rate_hz`"):
        read_recording(path)
    np.testing.assert_array_equal(read_recording(path, ReadOptions(12_000)).samples(), VALUES)


@pytest.mark.parametrize("channel", ["Y (g)", "y", "2"])
def test_several_channels_are_listed_and_one_is_chosen_by_name_or_number(tmp_path, channel):
    path = saved(tmp_path, ["X (g),Y (g)", *rows(times=-VALUES)])
    with pytest.raises(InputError, match=r"2 channels \('X \(g\)', 'Y \(g\)'\).*`channel`.*`rate_hz`"):
        read_recording(path)
    np.testing.assert_array_equal(read_recording(path, ReadOptions(12_000, channel)).samples(), VALUES)


@pytest.mark.parametrize("cell", ["", "NaN", "#N/A", "#DIV/0!"])
@pytest.mark.parametrize("row", [0, 200])
def test_an_empty_cell_is_a_missing_sample(tmp_path, cell, row):
    cells = [cell if index == row else value for index, value in enumerate(VALUES)]
    recording = read_recording(saved(tmp_path, ["t,x (g)", *rows(values=cells)]))
    assert recording.g_per_unit == 1
    assert np.flatnonzero(np.isnan(recording.samples())).tolist() == [row]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("0.1,oops", "line 201 has 'oops' in column 2"),
        ("0,1,5,25", "line 201 has 4 cells where other rows have 2"),
    ],
)
def test_a_spoilt_row_is_named(tmp_path, line, message):
    with pytest.raises(InputError, match=message):
        read_recording(saved(tmp_path, [*rows()[:200], line, *rows()[200:]]))


@pytest.mark.parametrize(
    "spoilt",
    [["0,oops"], ["0.0,0.12x3"], ["oops,0.123"], ["123"], ["0.0,OVER", "", "0.1,OVER"], ["9:00:00,?"]],
)
def test_spoilt_first_rows_are_named_and_are_no_header(tmp_path, caplog, spoilt):
    recording = read_recording(saved(tmp_path, ["t (s),x (mg)", *spoilt, *rows()]))
    assert f"up to line {1 + len(spoilt)}, as line 2 is not a whole row of numbers" in caplog.text
    assert recording.g_per_unit == 1e-3
    np.testing.assert_array_equal(recording.samples(), VALUES)


@pytest.mark.parametrize("titles", [["Gain,1.5", "t,x"], ["# 1.5"], ["Rate (kHz),25.6"], ["Pump 3"], ["0,1"]])
def test_true_titles_are_passed_over_in_silence(tmp_path, caplog, titles):
    np.testing.assert_array_equal(read_recording(saved(tmp_path, titles + rows())).samples(), VALUES)
    assert not caplog.text


def test_a_spoilt_row_far_into_a_long_file_is_named_too(tmp_path):
    recording = read_recording(saved(tmp_path, [*map(str, VALUES)] * 500 + ["?", "1"]), ReadOptions(12_000))
    with pytest.raises(InputError, match=r"recording\.csv: line 200,001 has '\?'"):
        recording.samples()


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([f"{int(1500 * value):,};0" for value in VALUES], "may be decimal or thousands"),
        (
            [f"{value},({abs(value)})" if value < 0 else f"{value},{value}" for value in VALUES],
            "not a number",
        ),
        ([",".join(map(str, np.resize(VALUES, 20_000)))], "save one sample to a row"),
        (["time (s),x", *rows(values=[""] * 400)], "times, but no column of samples"),
        (["time,x"], "no columns of numbers"),
        ([], "it is empty"),
    ],
)
def test_what_cannot_be_read_for_sure_is_refused_with_the_cause(tmp_path, lines, message):
    with pytest.raises(InputError, match=message):
        read_recording(saved(tmp_path, lines), ReadOptions(12_000))


def test_utf_16_is_refused_with_the_cure(tmp_path):
    with pytest.raises(InputError, match="UTF-8"):
        read_recording(saved(tmp_path, rows(), encoding="utf-16"))
