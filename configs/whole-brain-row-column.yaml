# 25 x 25 x 15 mm under a 128 + 128 row-column probe, from Verasonics files, which hold the probe and
# sequence. Copy it beside your data, and start with 'vasculum run study.yaml --dry-run'.
input:
  files: data/*.mat
grid: {x_mm: [-12.5, 12.5], y_mm: [-12.5, 12.5], z_mm: [5, 20], step_mm: 0.1}
clutter:
  ensemble_frames: 400 # 31 GB of volumes: on fewer than about 16 ranks, they go to a scratch file
map:
  step_um: 10
