"""Input beyond these limits is rejected. `docs/lbann.md` lists them."""

MAX_NESTING_DEPTH = 100
MAX_LAYERS = 2_000_000
MAX_RANK = 64
MAX_DIM = 2**31 - 1  # LBANN keeps dims in 32 bits
MAX_GRU_LAYERS = 256
