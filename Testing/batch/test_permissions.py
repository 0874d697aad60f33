import os
import stat

import pytest

from contour_classifier.io.atomic import create_atomic_directory, inherit_permissions, write_atomically

pytestmark = pytest.mark.skipif(os.name != "posix", reason="file modes are POSIX")


@pytest.fixture(autouse=True)
def default_umask():
    previous_umask = os.umask(0o022)
    yield
    os.umask(previous_umask)


def get_mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize(
    ("directory_mode", "file_mode", "expected_mode"),
    [
        (0o755, 0o644, 0o644),
        (0o755, 0o666, 0o644),
        (0o755, 0o640, 0o640),
        (0o755, 0o604, 0o600),
        (0o755, 0o400, 0o600),
        (0o750, 0o644, 0o640),
        (0o700, 0o644, 0o600),
    ],
)
def test_an_output_is_no_more_readable_than_its_input(tmp_path, directory_mode, file_mode, expected_mode):
    input_path = tmp_path / "input" / "file"
    input_path.parent.mkdir(directory_mode)
    input_path.touch()
    input_path.chmod(file_mode)
    with inherit_permissions(input_path):
        write_atomically(tmp_path / "file", b"")
    with inherit_permissions(input_path.parent), create_atomic_directory(tmp_path / "masks") as directory:
        (directory / "mask").touch()
        assert get_mode(directory.parent) == 0o700
    write_atomically(tmp_path / "unrelated", b"")
    assert get_mode(tmp_path / "file") == get_mode(tmp_path / "masks" / "mask") == expected_mode
    assert get_mode(tmp_path / "masks") & 0o666 == expected_mode
    assert get_mode(tmp_path / "unrelated") == 0o644
