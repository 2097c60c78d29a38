"""The public functions: they check input and dispatch, and import Numba only when called."""
