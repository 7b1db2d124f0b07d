from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tinybearing.bearings import bearing_orders
from tinybearing.datasets.manifest import read_manifest, write_manifest
from tinybearing.machine import FaultOrders, Machine
from tinybearing.recordings import ReadOptions
from tinybearing_compiler.errors import InputError

HEADER = "file,label,rpm,bearing,sample_rate_hz\n"


def read(folder, content):
    (folder / "manifest.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_manifest(folder / "manifest.csv")


@pytest.mark.parametrize(
    "content",
    [
        HEADER + "run/a.npy,outer,1796,6205,12000",
        "\ufeffFile;Label;RPM;Bearing;Sample rate (Hz)\r\nrun\\a.npy;Outer;1796,0;6205,00;12.000\r\n;;;;\r\n",
        'sep=,\nPump survey,,,,\n\n"file","label","rpm","bearing","sample_rate_hz",,\n'
        '"run/a.npy"," OUTER ","1,796","SKF 6205-2RS","1.20E+04",,\n',
        "sample_rate_hz\trpm\tnote\tlabel\tfile\tbearing\n12 000\t1796\t°C\touter\trun/a.npy\t6205.0".encode(
            "cp1252"
        ),
    ],
)
def test_however_a_spreadsheet_saved_it_a_row_reads_the_same(tmp_path, content):
    [entry] = read(tmp_path, content)
    assert (entry.path, entry.label) == (tmp_path / "run" / "a.npy", "outer")
    assert entry.machine == Machine.of(1796, bearing_orders("6205"))
    assert entry.options == ReadOptions(12_000)


def test_orders_outrank_the_bearing_and_every_column_is_kept(tmp_path):
    header = "file;label;rpm;bearing;bpfo_order;bpfi_order;bsf_order;ftf_order;hours\n"
    [entry] = read(tmp_path, header + "a;;600;UCPH;3,045;4,955;1,975;0,3806;12")
    assert entry.machine == Machine.of(600, FaultOrders(3.045, 4.955, 1.975, 0.3806))
    assert (entry.label, entry.columns["hours"], entry.columns["bearing"]) == ("", "12", "UCPH")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEADER + "a,outer,fast,6205,12000", "line 2: rpm is 'fast'"),
        (HEADER + "a,outer,45.000,6205,12000", "line 2: rpm '45.000' may be 45 or 45000"),
        (HEADER + "a,outer,1796,5,6205,12000", "line 2: it has more cells than the header"),
        (HEADER + "\na,outer,1796,9999,12000", "line 3: the geometry of bearing '9999' is not known"),
        (HEADER + ",outer,1796,6205,12000", "line 2: it names no file"),
        (HEADER + '"a,outer\nb,inner', "unexpected end of data"),
        ((HEADER + "é,outer").encode("cp1252"), "save the manifest as CSV UTF-8"),
        ((HEADER + "a,outer").encode("utf-16"), "save it as CSV UTF-8"),
        ("file,label,bpfo_order\na,outer,3.5", "needs all of bpfo_order"),
        ("file,label,rpm,RPM\na,outer,1,2", "two columns named 'rpm'"),
        ("name,class\na,outer", "columns file and label"),
        (HEADER, "lists no recordings"),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


@pytest.mark.parametrize("name", ["=1+1", "-a", "'=a", 'a,"b"', "@ü"])
def test_a_written_name_is_no_formula_and_reads_back(tmp_path, name):
    write_manifest(tmp_path / "manifest.csv", [{"file": name, "label": "outer"}])
    assert (tmp_path / "manifest.csv").read_text("utf-8").splitlines()[1][0] not in "=+-@"
    assert read_manifest(tmp_path)[0].path.name == name


@settings(max_examples=200)
@given(st.text(alphabet='a0169.,;e-+" \n\r\t\0é', max_size=40))
def test_any_rows_are_read_or_refused(tmp_path_factory, rows):
    with suppress(InputError):
        entries = read(tmp_path_factory.getbasetemp(), HEADER + rows)
        assert all(entry.machine.rpm == 0 or 10 <= entry.machine.rpm <= 100_000 for entry in entries)


def test_the_real_manifest_names_files_that_exist(data_dir):
    entries = read_manifest(data_dir)
    assert all(entry.path.is_file() and entry.machine.bpfo_q16 for entry in entries)
    assert {"cwru", "ims2"} <= {entry.dataset for entry in entries}
