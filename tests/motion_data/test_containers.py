import io
import os
import pickle
import zipfile
from pathlib import Path

import joblib
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from legged_amp import LeggedAmpError
from legged_amp.files import decode_text
from legged_amp.motion_data.containers.archives import read_archive, read_npy
from legged_amp.motion_data.containers.motion_file import MotionFile
from legged_amp.motion_data.containers.pickles import read_pickle
from tests.support import assert_same_motion, read_path

HERE = Path("clip.pkl")


class MakesFolder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


@pytest.mark.parametrize(
    "save", [pickle.dump, joblib.dump, torch.save, lambda i, f: np.save(f, i), lambda i, f: np.savez(f, fps=i)]
)
def test_a_pickle_that_names_code_is_refused_and_not_run(tmp_path, robot, save):
    with (tmp_path / "clip").open("wb") as file:
        save({"frames": MakesFolder(tmp_path / "ran")}, file)
    with pytest.raises(LeggedAmpError, match=r"mkdir.*Nothing in it was run"):
        read_path(tmp_path / "clip", robot)
    assert not (tmp_path / "ran").exists()


def tensors():
    whole = torch.arange(24.0).reshape(4, 6)
    return {"columns": whole.T[1:, ::2], "whole": torch.nn.Parameter(whole.double()), "flags": whole > 3}


@pytest.mark.parametrize("save", [torch.save, pickle.dump, joblib.dump])
def test_tensors_come_as_arrays_with_their_strides(tmp_path, save):
    with (tmp_path / "clip").open("wb") as file:
        save(tensors() | {"array": np.eye(2)}, file)
    values = MotionFile(tmp_path / "clip").fields.values
    assert all(np.array_equal(values[key], tensor.detach()) for key, tensor in tensors().items())
    assert np.array_equal(values["array"], np.eye(2))


def test_torchs_old_layout_is_named(tmp_path):
    torch.save(tensors(), tmp_path / "old.pt", _use_new_zipfile_serialization=False)
    with pytest.raises(LeggedAmpError, match=r"old\.pt: written by torch\.save.*save it again"):
        _ = MotionFile(tmp_path / "old.pt").fields


@pytest.mark.parametrize("compress", [0, 1, 3, 9, "gzip", "bz2", "xz", "lzma"])
def test_joblib_with_each_compression(tmp_path, compress):
    arrays = {"c": np.arange(6.0).reshape(2, 3), "f": np.asfortranarray(np.arange(6, dtype=">i4").reshape(2, 3))}
    arrays |= {"names": np.array(["a", "b"], dtype=object), "none": np.zeros((0, 3)), "fps": np.float32(30)}
    joblib.dump(arrays, tmp_path / "clip", compress)
    values = MotionFile(tmp_path / "clip").fields.values
    assert all(np.array_equal(values[key], array) for key, array in arrays.items())
    (tmp_path / "clip").write_bytes((tmp_path / "clip").read_bytes()[:-9])
    with pytest.raises(LeggedAmpError, match="cut-off"):
        _ = MotionFile(tmp_path / "clip").fields


def test_python_2s_text_pickles_hold_arrays():
    dtype = b"cnumpy\ndtype\n(S'u1'\nI0\nI1\ntR"
    array = b"cnumpy.core.multiarray\n_reconstruct\n(tR(I1\n(I2\nt" + dtype + b"I00\nS'\\xff\\x01'\ntb."
    assert read_pickle(array, HERE).tolist() == [255, 1]


@pytest.mark.parametrize("protocol", range(6))
def test_plain_data_reads_as_python_reads_it(protocol):
    shared = [None, True, False, -1, 255, 70_000, 2**70, 0.1, "", "é\n'" * 99]
    document = {"a": shared, 2: shared, "many": list(range(1100)), "nested": [{}, [], {"k": [[1.5]]}]}
    assert read_pickle(pickle.dumps([(), (1,), (1, 2), (1, 2, 3, 4)], protocol), HERE) == [
        [],
        [1],
        [1, 2],
        [1, 2, 3, 4],
    ]
    assert read_pickle(pickle.dumps(document, protocol), HERE) == document


@given(
    st.text(st.characters(codec="utf-8", exclude_characters="\ufeff\0")),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_unicode_text_is_never_taken_for_another_encoding(text, encoding):
    for whole in (text, f"name: Zoë # {text}", f"# coding: latin-1\né{text}"):
        assert decode_text(whole.encode(encoding)) == whole


def test_western_code_pages_and_any_other_bytes_give_text():
    assert decode_text("Zoë \N{EN DASH} 1°".encode("cp1252")) == "Zoë \N{EN DASH} 1°"
    assert decode_text(bytes(range(256))) == bytes(range(256)).decode("latin1")


def repeated(levels):
    item = (0.0,)
    for _ in range(levels):
        item = (item,) * 30
    return item


def holding_itself():
    item = []
    item.append(item)
    return item


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (pickle.dumps(repeated(12)), "limit"),
        (pickle.dumps(holding_itself()), "16 levels"),
        (pickle.dumps({(1, 2): 3}), "keys"),
        (pickle.dumps({1, 2}), "a set"),
        (pickle.dumps(np.zeros(2, dtype=[("a", "O")])), "records"),
        (b"\x80\x05\x96" + (2**50).to_bytes(8, "little"), "damaged"),
        (b"\x80\x04K\x01r\xff\xff\xff\xff", "damaged"),
        (pickle.dumps(np.zeros(77)).replace(b"KM\x85", b"KN\x85"), "damaged"),
    ],
)
def test_hostile_pickles_are_refused(data, message):
    with pytest.raises(LeggedAmpError, match=f"clip.pkl.*{message}"):
        read_pickle(data, HERE)


def test_archives_that_claim_too_much_are_refused():
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (10**12, 3)})
    with pytest.raises(LeggedAmpError, match="shorter than its header"):
        read_npy(header.getvalue(), HERE)
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("a.npy", b"x")
        archive.infolist()[0].file_size = 2**30
    with pytest.raises(LeggedAmpError, match="512 MiB"):
        read_archive(stream.getvalue(), HERE)


def test_deep_json_and_huge_files_are_refused(tmp_path, robot):
    for depth in (30, 100_000):
        (tmp_path / "deep.txt").write_text('{"FrameDuration": 1, "Frames": ' + "[" * depth + "]" * depth + "}")
        with pytest.raises(LeggedAmpError, match="16 levels"):
            read_path(tmp_path / "deep.txt", robot)
    os.truncate(tmp_path / "deep.txt", 2**30)
    with pytest.raises(LeggedAmpError, match="256 MiB"):
        read_path(tmp_path / "deep.txt", robot)


@given(
    delimiter=st.sampled_from([",", ", ", ";", "\t", " ", "|"]),
    decimal_comma=st.booleans(),
    quoted=st.booleans(),
    line_end=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    above=st.sampled_from(
        [[], ["Take 3, 12 May 2024, Zoë"], ["# made by a script", ""], ["names"], ["Walk", "counts"]]
    ),
    trailing=st.booleans(),
)
def test_tables_as_people_save_them(
    tmp_path_factory, delimiter, decimal_comma, quoted, line_end, encoding, above, trailing
):
    values = np.random.default_rng(0).normal(size=(5, 19)).round(5)
    quoted = delimiter != " " and (quoted or (decimal_comma and "," in delimiter))
    cells = [[f"{value}".replace(".", "," if decimal_comma else ".") for value in row] for row in values]
    lines = [delimiter.join(f'"{cell}"' if quoted else cell for cell in row) + delimiter * trailing for row in cells]
    headers = {"names": delimiter.join(f"c{i}" for i in range(19)), "counts": delimiter.join(map(str, range(19)))}
    path = tmp_path_factory.getbasetemp() / "table.CSV"
    path.write_bytes(line_end.join([headers.get(line, line) for line in above] + lines).encode(encoding))
    assert np.array_equal(MotionFile(path).rows, values)


def test_a_header_gives_names_order_and_time(tmp_path, robot, trot):
    names = ["", "time (s)", "x", "y", "z", "qw", "qx", "qy", "qz", *trot.joint_names[::-1]]
    count = np.arange(len(trot.root_pos))[:, None]
    rows = np.hstack([count, count / trot.fps, trot.root_pos, trot.root_quat_wxyz, trot.joint_pos[:, ::-1]])
    np.savetxt(tmp_path / "clip.csv", rows, delimiter=",", header=",".join(names), comments="")
    assert_same_motion(read_path(tmp_path / "clip.csv", robot), trot)


@pytest.mark.parametrize("line", [0, 3, 5])
@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda cells: cells[:-1], ": has 18 columns"),
        (lambda cells: cells[:3], ": has 3 columns"),
        (lambda cells: [*cells[:4], "oops", *cells[5:]], ", column 5"),
        (lambda cells: [*cells[:4], "", *cells[5:]], ", column 5"),
        (lambda cells: [*cells[:4], "nan", *cells[5:]], ", column 5"),
    ],
)
def test_a_damaged_row_is_named_and_never_taken_for_a_header(tmp_path, line, damage, message):
    rows = [["0.5"] * 19 for _ in range(6)]
    rows[line] = damage(rows[line])
    (tmp_path / "bad.csv").write_text("\n".join(map(",".join, rows)))
    with pytest.raises(LeggedAmpError, match=f"bad.csv, line {line + 1}{message}"):
        _ = MotionFile(tmp_path / "bad.csv").rows
