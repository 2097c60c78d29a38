"""The manifest and the samples. This folder is installed as `napari_markov_data`."""
