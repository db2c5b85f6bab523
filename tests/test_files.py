import pytest
from hypothesis import given
from hypothesis import strategies as st

from ranslice.files import decode, replacing


@given(
    text=st.text("a \n#éëöüßçñÅ°µ€", min_size=1).map("name: {}\n".format),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_text_comes_back_however_little_it_looks_like_words(text, encoding, tmp_path_factory):
    path = tmp_path_factory.getbasetemp() / "text"
    path.write_bytes(text.encode(encoding))
    both = text.encode(encoding).decode("utf-8", "ignore").encode() == text.encode(encoding)
    assert str(decode(path)) == text or (encoding == "cp1252" and both)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    def write():
        with replacing(path) as partial:
            partial.write_text("ha")
            raise KeyboardInterrupt

    (path := tmp_path / "file").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write()
    assert [found.read_text() for found in tmp_path.iterdir()] == ["old"]
