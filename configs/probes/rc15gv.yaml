# The RC15gV row-column array: 80 + 80 lines at 13.6 MHz.
# Copy it beside your data. A Verasonics, zea or UFF file holds its own probe and sequence: keep
# only input.files, the frame rate if the file lacks it, and the grid. For a bare array, change the
# lines under "Your sequence" to match it.
input:
  files: data/*.mat
  frame_rate_hz: 500
  # Your sequence
  axes: [sample, channel, wave, frame] # all 160 channels, or the 80 that listen
  angles_deg: [[-7, 0], [-5, 0], [-3, 0], [-1, 0], [1, 0], [3, 0], [5, 0], [7, 0],
               [0, -7], [0, -5], [0, -3], [0, -1], [0, 1], [0, 3], [0, 5], [0, 7]]
  time_zero: first-firing
  center_frequency_mhz: 13.6
  sampling_frequency_mhz: 62.5
  first_sample_us: 2
probe: {kind: row-column, elements: 80, pitch_mm: 0.11}
grid: {x_mm: [-4.3, 4.3], y_mm: [-4.3, 4.3], z_mm: [2, 10]}
