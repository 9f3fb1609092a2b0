# A freehand sweep of a linear probe through a speckle phantom: see docs/sweep.md.
sweep:
  path: s-shaped
  frames: 200
  length_mm: 30
  pixels: 256
seed: 1
