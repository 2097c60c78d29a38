name: napari-markov
display_name: Markov
categories: [Image Processing]
contributions:
  commands:
    - id: napari-markov.unwrap
      title: Unwrap phase
      python_name: napari_markov.widgets.unwrap:UnwrapWidget
    - id: napari-markov.interferogram
      title: Open the interferogram sample
      python_name: napari_markov.samples:interferogram
  widgets:
    - command: napari-markov.unwrap
      display_name: Unwrap phase
  menus:
    napari/layers/transform:
      - command: napari-markov.unwrap
  sample_data:
    - command: napari-markov.interferogram
      key: interferogram
      display_name: Interferogram (simulated over real terrain)
