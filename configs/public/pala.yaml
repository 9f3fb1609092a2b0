# Any of PALA's 2D data sets. See docs/public-data.md.
input:
  files: IQ/*.mat # each holds its grid, frequency and frame rate
clutter:
  ensemble_frames: 1000 # one block is one ensemble
