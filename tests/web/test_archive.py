"""Archives as people make them, and archives that must be refused."""

import io
import stat
import tarfile
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.web import zipped
from vxml_engine.events import Event
from vxml_engine.server.deployment import archive
from vxml_engine.server.deployment.archive import unpack

LIMIT = 100_000


def tarred(files, mode="w:gz", **attributes):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode=mode) as tar:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            for attribute, value in attributes.items():
                setattr(entry, attribute, value)
            tar.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def zip_link():
    entry = zipfile.ZipInfo("index.vxml")
    entry.external_attr = (stat.S_IFLNK | 0o777) << 16
    return zipped({entry: "../outside"})


def unpacked(folder, data):
    """Its files. Whatever happens, nothing else is left beside them."""
    (folder / "apps").mkdir()
    (folder / "upload").write_bytes(data)
    app = folder / "apps" / "app"
    try:
        unpack(folder / "upload", app, LIMIT)
    except Event:
        assert not app.exists()
        raise
    finally:
        assert {each.name for each in folder.rglob("*") if not each.is_relative_to(app)} == {"apps", "upload"}
    return {each.relative_to(app).as_posix(): each.read_bytes() for each in app.rglob("*") if each.is_file()}


@pytest.mark.parametrize("pack", [zipped, tarred, lambda files: tarred(files, "w")])
@pytest.mark.parametrize(
    "files",
    [
        {"index.vxml": b"1", "audio/é.wav": b"2"},
        {"./index.vxml": b"1", "./audio/é.wav": b"2"},
        {
            "bank/index.vxml": b"1",
            "bank/audio/é.wav": b"2",
            "__MACOSX/bank/._index.vxml": b"",
            ".DS_Store": b"",
        },
        {"Bank\\Index.VXML": b"1", "Bank\\audio\\é.wav": b"2"},
    ],
)
def test_an_app_is_found_however_it_was_packed(tmp_path, pack, files):
    assert unpacked(tmp_path, pack(files)) == {"index.vxml": b"1", "audio/é.wav": b"2"}


@pytest.mark.parametrize("pack", [zipped, tarred])
@pytest.mark.parametrize("name", ["../x", "a/../../x", "..\\x", "{folder}/x", "C:x", "a/.. /x"])
def test_a_name_may_not_leave_the_folder(tmp_path, pack, name):
    with pytest.raises(Event, match="leads outside"):
        unpacked(tmp_path, pack({"index.vxml": b"", name.format(folder=tmp_path): b"x"}))


REFUSED = {
    "zip link": (zip_link(), "is a link"),
    "symbolic link": (tarred({"index.vxml": b""}, type=tarfile.SYMTYPE, linkname="../upload"), "is a link"),
    "hard link": (tarred({"index.vxml": b""}, type=tarfile.LNKTYPE, linkname="../upload"), "is a link"),
    "pipe": (tarred({"index.vxml": b""}, type=tarfile.FIFOTYPE), "is a link or a device"),
    "large zip": (zipped({"index.vxml": bytes(LIMIT), "more": b"1"}), "max_upload_megabytes"),
    "large tar": (tarred({"index.vxml": bytes(LIMIT + 1)}), "max_upload_megabytes"),
    "many": (zipped({f"{number}/": b"" for number in range(11)}), "more than 10 entries"),
    "deep": (zipped({"a/" * 40 + "index.vxml": b""}), "too long"),
    "file and folder": (zipped({"index.vxml": b"", "index.vxml/a": b""}), "both a file and a folder"),
    "twice": (zipped({"index.vxml": b"", "./index.vxml": b""}), "twice"),
    "no start": (zipped({"a/index.vxml": b"", "b/index.vxml": b""}), "no index.vxml"),
    "empty": (b"", "not a sound"),
    "text": (b"<vxml/>" * 200, "not a sound"),
    "cut short": (zipped({"index.vxml": b"1"})[:-30], "not a sound"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_bad_archive_is_refused_with_its_cause(tmp_path, monkeypatch, case):
    monkeypatch.setattr(archive, "MAX_ENTRIES", 10)
    data, cause = REFUSED[case]
    with pytest.raises(Event, match=cause):
        unpacked(tmp_path, data)


@given(
    st.sampled_from([zipped, tarred]),
    st.lists(st.tuples(st.integers(0, 999), st.integers(0, 255)), max_size=4),
)
def test_a_damaged_archive_is_refused_or_unpacked_in_its_place(tmp_path_factory, pack, damage):
    data = bytearray(pack({"index.vxml": b"<vxml/>" * 9, "a/b": b"2"}))
    for place, value in damage:
        data[place % len(data)] = value
    try:
        assert "index.vxml" in unpacked(tmp_path_factory.mktemp("damaged"), data)
    except Event as refusal:
        assert refusal.cause
