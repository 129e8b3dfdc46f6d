"""Networks and time series in the imaging formats: parcellated CIFTI, and GIFTI."""

from pathlib import Path

from cbtlib.data.parts import Part
from cbtlib.data.readers.grids import reading
from cbtlib.data.readers.headings import NoRegions
from cbtlib.data.readers.series import from_series
from cbtlib.data.study import listed, require_room
from cbtlib.options import Options

CIFTI = (".pconn.nii", ".ptseries.nii")


def read_cifti(path: Path, options: Options) -> Part:
    """A parcellated connectome (pconn) or parcellated time series (ptseries)."""
    from nibabel.cifti2 import Cifti2Image

    with reading(path, "a parcellated CIFTI file"):
        image = Cifti2Image.from_filename(path)
        regions = [str(name) for name in image.header.get_axis(1).name]
    require_room(1, max(image.shape), 1)
    with reading(path, "a parcellated CIFTI file"):
        values = image.get_fdata()
    if ".ptseries" in path.name.lower():
        return from_series(values, "tr", regions, path, options)
    return Part(str(path), values[None], regions=regions)


def read_gifti(path: Path) -> Part:
    """A square matrix in a GIFTI file, as micapipe writes it."""
    from nibabel.gifti import GiftiImage

    with reading(path, "a GIFTI file"):
        arrays = [each.data for each in GiftiImage.from_filename(path).darrays]
    shapes = [array.shape for array in arrays]
    if len(arrays) != 1 or len(shapes[0]) != 2 or shapes[0][0] != shapes[0][1]:
        raise NoRegions(
            f"{path} is not read: it is an image, with arrays of shape {listed(shapes, 3)}, and no "
            "square matrix. Extract regional values or series first."
        )
    return Part(str(path), arrays[0][None])
