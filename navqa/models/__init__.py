"""Model back ends. Each loads its weights at the first cache miss."""

import os

# Read when torch is imported. By default its idle threads spin so long that they starve the decoder and other stages.
os.environ.setdefault("GOMP_SPINCOUNT", "5000")
