from unittest import mock

import av
import cv2
import numpy as np
import pytest
from PIL import Image
from portraits import contents, read_rows
from skimage import data
from sklearn.metrics import adjusted_rand_score as agreement

import napari_gops as gops
from napari_gops.faces import detection
from napari_gops.faces.synthetic import render_meeting
from napari_gops.runs.clusters import SUCCEEDED

pytestmark = pytest.mark.slow

LARGE_FACES = gops.FaceSettings(smallest_face=0.3)  # quicker


@pytest.mark.parametrize("seed", [0, 1])
def test_each_person_in_a_video_keeps_one_cluster(tmp_path, seed):
    frames, centres = render_meeting(3, 40, seed=seed)
    with av.open(tmp_path / "meeting.mp4", "w") as file:
        stream = file.add_stream("h264", 25, width=frames.shape[2], height=frames.shape[1])
        for frame in (*(av.VideoFrame.from_ndarray(frame, "gray") for frame in frames), None):
            file.mux(stream.encode(frame))
    result = gops.cluster_faces(tmp_path / "meeting.mp4", settings=LARGE_FACES)
    misses = np.linalg.norm(result.boxes.reshape(-1, 1, 2, 2).mean(2) - centres[result.pictures], axis=2)
    assert misses.min(1).max() < 8
    assert agreement(misses.argmin(1), result.labels) == 1
    assert len(result.labels) >= 0.95 * 3 * 40
    assert result.warning is None
    assert "taken for photos or frames" in result.notes()[0]


def test_a_cut_starts_a_new_cluster_and_the_doubt_is_noted_until_they_are_merged(tmp_path):
    before, after = (render_meeting(2, 120, seed=seed)[0][:16] for seed in (0, 5))  # in one place
    middle = before.shape[2] // 2
    before[8:, :, :middle] = after[8:, :, :middle]
    gops.cluster_faces(before, settings=LARGE_FACES).save(tmp_path / "cut.gopsc")
    result = gops.load_clusters(tmp_path / "cut.gopsc")
    person = np.where(result.boxes[:, 0] < middle, 1 + (result.pictures >= 8), 0)
    assert agreement(person, result.labels) == 1
    assert f"{SUCCEEDED}: Cluster 2 and Cluster 3" in result.notes()
    assert not any(SUCCEEDED in note for note in result.merge(3, into=2).notes())


def test_portraits_of_different_people_in_one_place_do_not_succeed_each_other():
    edges, each = np.tile([10.0, 10, 50, 60], (4, 1)), np.arange(4)
    assert detection.successions(each, edges, each, detection.Detection()) == []
    assert detection.successions(each, edges, each // 2, detection.Detection()) == [(1, 2)]


def test_a_weak_match_may_sag_but_a_strong_one_may_not_drop_and_none_sinks_on():
    def n_tracks(*correlations):
        rng, blur = np.random.default_rng(0), {"ksize": (0, 0), "sigmaX": 1}
        textures = [cv2.GaussianBlur(rng.normal(size=(90, 90)), **blur)]
        for shared in correlations:
            fresh = cv2.GaussianBlur(rng.normal(size=(90, 90)), **blur)
            textures.append(shared * textures[-1] + np.sqrt(1 - shared**2) * fresh)
        pictures = (10 + np.array(textures)).astype(np.float32)
        with mock.patch.object(detection._Detector, "boxes", return_value=np.array([[44.5, 44.5, 40]])):
            found = detection.find_faces(
                pictures.__getitem__, len(pictures), 0.3, detection.Detection(), gops.Progress()
            )
        return len({face.track for faces in found for face in faces})

    assert n_tracks(0.99, 0.8, 0.68) == 1
    assert n_tracks(0.99, 0.99, 0.68) == 2
    assert n_tracks(0.78, 0.65, 0.53) == 2


def test_a_face_keeps_its_track_where_following_it_on_and_back_meet(monkeypatch):
    frames, centres = render_meeting(1, 60)
    detections = ([[*centres[frame, 0], 54]] * (frame in (0, 8)) for frame in range(10))
    monkeypatch.setattr(detection._Detector, "boxes", lambda *_: np.reshape(next(detections), (-1, 3)))
    read, parameters = frames.astype(np.float32).__getitem__, detection.Detection(longest_gap=4)
    found = detection.find_faces(read, 10, 0.3, parameters, gops.Progress())
    assert [[face.track for face in faces] for faces in found] == [[0]] * 10


def test_a_photo_goes_to_each_of_its_people_and_one_without_a_face_is_listed(tmp_path):
    (folder := tmp_path / "album").mkdir()
    portrait = data.astronaut()[:240, 110:350]
    Image.fromarray(portrait).save(folder / "alone.png")
    Image.fromarray(np.hstack([portrait, portrait[:, ::-1]])).save(folder / "both.png")
    Image.fromarray(cv2.resize(data.coffee(), (150, 100))).save(folder / "cup.png")
    result = gops.cluster_faces(folder, settings=LARGE_FACES)
    assert result.names == ["alone.png", "both.png#1", "both.png#2", "cup.png"]
    assert result.unassigned == {"cup.png": "no face found"}
    left, top, right, bottom = result.boxes[0]
    assert left < 92 < 136 < right < left + 110  # her eyes
    assert top < 100 < 145 < bottom < top + 130  # and her mouth

    result.assign(["both.png#2"]).save(tmp_path / "a.gopsc")
    reopened = gops.load_clusters(tmp_path / "a.gopsc")
    reopened.copy_files(tmp_path / "sorted")
    copies = {"cluster_1/alone.png", "cluster_1/both.png", "cluster_2/both.png", "unassigned/cup.png"}
    assert set(contents(tmp_path / "sorted")) == copies
    reopened.write_csv(tmp_path / "a.csv")
    rows = read_rows(tmp_path / "a.csv")
    assert (float(rows["alone.png"]["x0"]), rows["cup.png"]["x0"]) == (pytest.approx(left, abs=0.1), "")


def test_wide_pictures_without_faces_are_not_taken_for_crops_in_silence():
    scenes = [data.brick()[row : row + 60, :90] for row in range(0, 80, 10)]
    assert any("set Find faces to Yes" in note for note in gops.cluster_faces(scenes).notes())
    with pytest.raises(ValueError, match="No frontal face"):
        gops.cluster_faces(scenes, settings=gops.FaceSettings(find_faces="yes"))
