"""All that touches Numba or llvmlite. No other folder may import them."""
