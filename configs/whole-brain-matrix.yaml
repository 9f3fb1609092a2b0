# A rat's brain under the Vermon 32 x 32, from Verasonics files, which hold the probe and sequence.
# Copy it beside your data. Try a few ensembles first, and then ask how to submit them all:
#
#     vasculum run study.yaml -o out --set 'select.ensembles=[20, 22]'
#     vasculum run study.yaml --dry-run
input:
  files: data/*.mat
grid: {x_mm: [-6, 6], y_mm: [-6, 6], z_mm: [4, 14], step_mm: 0.1}
clutter:
  ensemble_frames: 200 # 2.4 GB of volumes: a team of two ranks with 2 GB each
map:
  step_um: 10
