"""Several echoes at once: at each voxel, phase is an offset plus a rate times the echo time."""
