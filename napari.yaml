name: napari-markov
display_name: Markov
categories: [Image Processing, IO]
on_activate: napari_markov.layer_io.priority:put_writers_first
contributions:
  commands:
    - id: napari-markov.unwrap
      title: Unwrap phase
      python_name: napari_markov.widgets.unwrap:UnwrapWidget
    - id: napari-markov.interferogram
      title: Open the interferogram sample
      python_name: napari_markov.samples:interferogram
    - id: napari-markov.denoise
      title: Denoise
      python_name: napari_markov.widgets.denoise:DenoiseWidget
    - id: napari-markov.mri_phase
      title: Open the MRI phase sample
      python_name: napari_markov.samples:mri_phase
    - id: napari-markov.noisy_mri
      title: Open the noisy MRI sample
      python_name: napari_markov.samples:noisy_mri
    - id: napari-markov.speckled_sar
      title: Open the speckled SAR sample
      python_name: napari_markov.samples:speckled_sar
    - id: napari-markov.segment
      title: Segment from scribbles
      python_name: napari_markov.widgets.segment:SegmentWidget
    - id: napari-markov.scribbled_mri
      title: Open the scribbled MRI sample
      python_name: napari_markov.samples:scribbled_mri
    - id: napari-markov.classify
      title: Classify tissue
      python_name: napari_markov.widgets.classify:ClassifyWidget
    - id: napari-markov.restore
      title: Restore
      python_name: napari_markov.widgets.restore:RestoreWidget
    - id: napari-markov.read
      title: Open MRI and SAR files
      python_name: napari_markov.layer_io.reader:get_reader
    - id: napari-markov.write_image
      title: Save an image on its scan's grid
      python_name: napari_markov.layer_io.writer:write_image
    - id: napari-markov.write_labels
      title: Save labels on their scan's grid
      python_name: napari_markov.layer_io.writer:write_labels
  readers:
    - command: napari-markov.read
      accepts_directories: true
      filename_patterns:
        - "*.nii"
        - "*.nii.gz"
        - "*.dcm"
        - "*.ima"
        - "*.dicom"
        - "*.tif"
        - "*.tiff"
        - "*.vrt"
        - "*.npy"
        - "*.zarr"
        # Flat binary rasters, and their headers.
        - "*.amp"
        - "*.bil"
        - "*.bin"
        - "*.bip"
        - "*.bsq"
        - "*.cc"
        - "*.coh"
        - "*.conncomp"
        - "*.cor"
        - "*.dat"
        - "*.dem"
        - "*.diff"
        - "*.envi"
        - "*.flat"
        - "*.geo"
        - "*.hgt"
        - "*.img"
        - "*.int"
        - "*.mli"
        - "*.msk"
        - "*.phs"
        - "*.rdr"
        - "*.slc"
        - "*.unw"
        - "*.hdr"
        - "*.rsc"
        - "*.xml"
  writers:
    - command: napari-markov.write_image
      display_name: GeoTIFF, NIfTI, ENVI or Zarr
      layer_types: [image]
      filename_extensions: &writable [.tif, .tiff, .nii.gz, .nii, .img, .bin, .dat, .envi, .unw, .zarr]
    - command: napari-markov.write_labels
      display_name: GeoTIFF, NIfTI, ENVI or Zarr
      layer_types: [labels]
      filename_extensions: *writable
  widgets:
    - command: napari-markov.unwrap
      display_name: Unwrap phase
      tabify: true
    - command: napari-markov.denoise
      display_name: Denoise
      tabify: true
    - command: napari-markov.segment
      display_name: Segment from scribbles
      tabify: true
    - command: napari-markov.classify
      display_name: Classify tissue
      tabify: true
    - command: napari-markov.restore
      display_name: Restore
      tabify: true
  menus:
    napari/layers/segment:
      - command: napari-markov.segment
      - command: napari-markov.classify
    napari/layers/filter:
      - command: napari-markov.denoise
      - command: napari-markov.restore
    napari/layers/transform:
      - command: napari-markov.unwrap
  sample_data:
    - command: napari-markov.interferogram
      key: interferogram
      display_name: Interferogram (simulated over real terrain)
    - command: napari-markov.mri_phase
      key: mri-phase
      display_name: MRI phase, three echoes (simulated)
    - command: napari-markov.noisy_mri
      key: noisy-mri
      display_name: Noisy MRI (simulated)
    - command: napari-markov.speckled_sar
      key: speckled-sar
      display_name: Speckled SAR (simulated)
    - command: napari-markov.scribbled_mri
      key: scribbled-mri
      display_name: MRI with strokes (simulated)
