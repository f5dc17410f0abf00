import errno
import subprocess
import sys

import pytest

from napari_gops.io.atomic import atomic_path
from napari_gops.io.tables import write_table


def test_a_file_is_replaced_through_its_link_and_keeps_its_permissions(tmp_path):
    real, link = tmp_path / "real.csv", tmp_path / "link.csv"
    real.write_text("old")
    real.chmod(0o640)
    link.symlink_to(real)
    write_table(link, ["a"], [[1]])
    assert real.read_text() == "a\n1\n" and real.stat().st_mode & 0o777 == 0o640 and link.is_symlink()


@pytest.mark.parametrize(
    ("code", "cause"), [(errno.ENOSPC, "No space left on device"), (errno.EROFS, "Read-only file system")]
)
def test_a_failed_write_names_the_cause_and_loses_nothing(tmp_path, code, cause):
    path = tmp_path / "a.csv"
    path.write_text("old")
    with pytest.raises(OSError, match=rf"Cannot write .*a\.csv: {cause}"), atomic_path(path) as draft:
        draft.write_text("half")
        raise OSError(code, cause)
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]


@pytest.mark.skipif(sys.platform == "win32", reason="needs resource limits")
def test_running_out_of_room_for_real(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("old")
    script = (
        "import resource, sys; from napari_gops.io.tables import write_table\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))\n"
        "write_table(sys.argv[1], ['n'], ([n] for n in range(9999)))"
    )
    assert (
        "Cannot write"
        in subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True).stderr
    )
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]


def test_a_missing_folder_is_named_by_the_users_path(tmp_path):
    with pytest.raises(OSError, match=r"Cannot write .*gone.a\.csv: No such file"):
        write_table(tmp_path / "gone" / "a.csv", ["a"], [])
