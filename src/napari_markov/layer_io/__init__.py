"""napari's readers and writers: scans to layers and back. Ordinary pictures are handed on to napari's own."""

HEADER = "header"  # the key, in a layer's metadata, of what its file said
RECORD = "napari_markov"  # and that of how a result was made
