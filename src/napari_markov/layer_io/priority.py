"""Making our writers napari's first choice, from the moment that the plugin is first used.

napari's own TIFF writer drops a raster's georeferencing. Of two writers for one extension, `layer.save` and the save
dialog take the one whose package the file system happens to list first, and a manifest cannot ask for more.
"""

from contextlib import suppress

from npe2 import PluginContext, PluginManager


def put_writers_first(context: PluginContext) -> None:
    with suppress(AttributeError):  # the index is private, and a change to it must not keep the plugin from starting
        writers = PluginManager.instance()._contrib._writers
        writers.sort(key=lambda entry: entry[-1].plugin_name != context.plugin_key)
