"""Small files, written with each format's own library and none of ours."""

import json
import warnings

import nibabel
import numpy as np
import pydicom
import rasterio
from pydicom.uid import ExplicitVRLittleEndian, MRImageStorage, generate_uid
from scipy.spatial.transform import Rotation

UTM = {"crs": "EPSG:32634", "transform": rasterio.Affine(30, 0, 500_000, 0, -20, 4_400_000)}


def affine(turn=(0, 0, 0), order=(0, 1, 2), sizes=(-1.5, 2, 4)):
    matrix = Rotation.from_euler("xyz", turn, degrees=True).as_matrix()[:, order] * sizes
    return nibabel.affines.from_matvec(matrix, (10, -20, 30))


def nifti(path, data, matrix=None, kind=nibabel.Nifti1Image):
    image = kind(data, affine() if matrix is None else matrix, dtype=data.dtype)
    image.header.set_xyzt_units("mm", "sec")
    image.to_filename(path)
    return path


def raster(path, data, tags=None, **options):
    bands = data.reshape(-1, *data.shape[-2:])
    count, height, width = bands.shape
    options = {"driver": "GTiff", "dtype": bands.dtype, "count": count, "height": height, "width": width} | options
    with warnings.catch_warnings(action="ignore"), rasterio.open(path, "w", **options) as dataset:
        dataset.write(bands)
        dataset.update_tags(**tags or {})
    return path


def dicom_series(folder, volume, number, kind, echo_time=7.5):
    """An axial series. `volume` is (slice, row, column), and `kind` is M or P."""
    folder.mkdir(exist_ok=True)
    series = generate_uid()
    for index, pixels in enumerate(volume):
        file = pydicom.Dataset()
        file.file_meta = pydicom.dataset.FileMetaDataset()
        file.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
        file.SOPClassUID, file.SeriesInstanceUID, file.StudyInstanceUID = MRImageStorage, series, "1.2.3"
        file.Modality, file.Manufacturer, file.ProtocolName, file.PatientName = "MR", "SIEMENS", "field", "Doe^Jo"
        file.SeriesNumber, file.InstanceNumber, file.EchoTime = number, index + 1, echo_time
        file.ImageType = ["ORIGINAL", "PRIMARY", kind, "ND"]
        file.ImageOrientationPatient, file.ImagePositionPatient = [1, 0, 0, 0, 1, 0], [-40, -50, 5 * index]
        file.PixelSpacing, file.SliceThickness = [2, 1.5], 5
        file.set_pixel_data(pixels.astype(np.uint16), "MONOCHROME2", 12)
        file.save_as(folder / f"{number}_{index}", enforce_file_format=True)
    return folder


def echo_files(folder, times=(4, 9, 15), name="gre_e{}{}"):
    """Phase and magnitude as dcm2niix saves them, in a scanner's integers. Returns the field in Hz, as stored."""
    x, y, z = np.indices((30, 28, 12))
    hertz = 11.0 * (x - 15) + 0.9 * (y - 14) * (z - 6)
    for number, time in enumerate(times, 1):
        turns = (0.07 * y + hertz * time / 1000 + 0.5) % 1 - 0.5
        for ending, kind, data in (("_ph", "P", turns * 8192), ("", "M", (900 + x + y) * np.exp(-time / 20))):
            stem = name.format(number, ending)
            nifti(folder / f"{stem}.nii.gz", data.astype(np.int16))
            fields = {"EchoTime": time / 1000, "ImageType": ["ORIGINAL", kind], "IntendedFor": "bold.nii.gz"}
            (folder / f"{stem}.json").write_text(json.dumps(fields))
    return hertz
