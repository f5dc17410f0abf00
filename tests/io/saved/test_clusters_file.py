import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from portraits import contents, write_portraits

import napari_gops as gops
from napari_gops.shapes.synthetic import render_outlines

VERSION_1 = Path(__file__).parent / "fixtures/version_1.gopsc"


def test_a_clustering_reopens_whole_after_its_folder_has_moved(tmp_path):
    write_portraits(tmp_path / "old/faces")
    result = gops.cluster_faces(tmp_path / "old/faces").rename(1, "Åsa").assign([0], 2)
    result.save(tmp_path / "old/a.gopsc")
    (tmp_path / "old").rename(tmp_path / "new")
    reopened = gops.load_clusters(tmp_path / "new/a.gopsc")
    for name in ("labels", "confidence", "corrected", "thumbnails", "means", "names", "settings"):
        np.testing.assert_equal(getattr(reopened, name), getattr(result, name))
    assert reopened.notes() == result.notes()
    np.testing.assert_array_equal(reopened.regroup(3).labels, result.regroup(3).labels)
    reopened.copy_files(tmp_path / "sorted")
    assert len(contents(tmp_path / "sorted/Åsa")) == 11

    shutil.rmtree(tmp_path / "new/faces")
    with pytest.raises(FileNotFoundError, match="no longer"):
        gops.load_clusters(tmp_path / "new/a.gopsc").copy_files(tmp_path / "again")


def test_a_label_image_is_kept(tmp_path):
    result = gops.cluster_shapes(np.hstack(render_outlines((3, 3))[0] > 127))
    result.save(tmp_path / "a.gopsc")
    np.testing.assert_array_equal(
        gops.load_clusters(tmp_path / "a.gopsc").label_image(), result.label_image()
    )


def test_version_1_opens():
    result = gops.load_clusters(VERSION_1)
    assert (result.labels.tolist(), result.name(1)) == ([1, 1, 1, 1, 2, 2], "small")
    assert np.flatnonzero(result.corrected).tolist() == [3]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 99}, "newer napari-gops"),
        ({"names": ["one"]}, "do not fit"),
        ({"files": ["../secret"] * 6}, "files do not fit"),
        ({"kind": "voices"}, "kind"),
    ],
)
def test_a_wrong_file_names_its_cause(tmp_path, change, message):
    with zipfile.ZipFile(VERSION_1) as good, zipfile.ZipFile(tmp_path / "a.gopsc", "w") as bad:
        for name in good.namelist():
            content = good.read(name)
            bad.writestr(name, json.dumps(json.loads(content) | change) if name.endswith("json") else content)
    with pytest.raises(ValueError, match=message):
        gops.load_clusters(tmp_path / "a.gopsc")
