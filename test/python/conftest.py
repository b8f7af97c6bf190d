"""The tests run on the default device, which FUSEC_DEVICE names."""

import os

os.environ["FUSEC_FALLBACK"] = "0"
# Or JAX would take most of the GPU's memory from the other tests.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
# SciPy reads this when it is imported.
os.environ["SCIPY_ARRAY_API"] = "1"
