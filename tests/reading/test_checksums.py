import hashlib

from fairness.ingest import checksums
from fairness.runtime.storage import list_files, open_folder
from tests.reading.shorthand import write


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


def test_a_file_has_its_own_checksum_and_a_folder_that_of_its_files_checksums(tmp_path):
    write(tmp_path, {"log/a.csv": "a", "log/b.csv": "b"})
    one, both = (
        checksums.identify(list_files(str(tmp_path / path)), None, None, "log")
        for path in ("log/a.csv", "log")
    )
    assert (one.sha256, both.files, both.size) == (sha256("a"), 2, 2)
    assert both.sha256 == sha256("".join(sorted(f"{sha256(text)}\n" for text in "ab")))


def test_only_new_files_count_toward_what_is_too_much_to_read(tmp_path, monkeypatch):
    def identified(output):
        return checksums.identify(list_files(str(tmp_path / "log")), None, output, "log")

    monkeypatch.setattr(checksums, "_MOST_NEW_BYTES", 3)
    output = open_folder(str(tmp_path / "out"))
    for name in "ab":
        write(tmp_path, {f"log/{name}.csv": name * 3})
        assert not identified(output).is_of_listing
    assert identified(None).is_of_listing
