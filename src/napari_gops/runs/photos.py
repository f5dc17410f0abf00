"""From photos or frames to the faces in them."""

import numpy as np

from napari_gops.faces import FaceSettings, detection
from napari_gops.io.stills import thumbnails
from napari_gops.io.stills.crops import FaceCrops
from napari_gops.io.stills.images import Stills
from napari_gops.progress import Progress

TAKEN_FOR_PHOTOS = (
    "The images were taken for photos or frames, and the faces in them were found. "
    "If each is a crop of one face already, set Find faces to No."
)
TAKEN_FOR_CROPS = (
    "Few frontal faces were found within these images, so each was taken whole, as a crop of one face. "
    "If they are photos or frames, set Find faces to Yes, and perhaps lower Smallest face."
)


def face_crops(
    pictures: Stills, settings: FaceSettings, progress: Progress
) -> tuple[Stills, tuple[str, ...]]:
    """The images themselves or else the faces in them, and a note if that was a guess that may be wrong."""
    sizes = np.zeros((len(pictures), 2), int)

    def read(index: int) -> np.ndarray | None:
        try:
            picture = thumbnails.grey(thumbnails.as_float(pictures.read(index)))
        except (ValueError, OSError):  # it is listed when it is read again
            return None
        sizes[index] = picture.shape
        return picture

    search = read, len(pictures), settings.smallest_face, detection.Detection(), progress
    if settings.find_faces == "no":
        return pictures, ()
    if settings.find_faces == "auto" and not detection.are_photos(*search):
        height, width = pictures.typical_size
        return pictures, (TAKEN_FOR_CROPS,) * (width > height)  # a crop of a face is upright or square
    found = detection.find_faces(*search)
    if not any(found):
        raise ValueError(
            "No frontal face was found. Lower Smallest face or, for crops, set Find faces to No."
        )
    tracks = np.concatenate([[face.track for face in faces] or [-1] for faces in found])
    crops = FaceCrops(pictures, list(map(detection.corners, found)), sizes, tracks)
    return crops, (TAKEN_FOR_PHOTOS,) * (settings.find_faces == "auto")
