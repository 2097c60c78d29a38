"""The napari widgets. They gather inputs, call a public function off the GUI thread, and add its results."""
