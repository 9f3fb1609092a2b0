# The Vermon 32 x 32 matrix at 7.8 MHz (Verasonics Matrix1024-8).
# Copy it beside your data. A Verasonics, zea or UFF file holds its own probe and sequence: keep
# only input.files, the frame rate if the file lacks it, and the grid. For a bare array, change the
# lines under "Your sequence" to match it.
input:
  files: data/*.mat
  frame_rate_hz: 500
  # Your sequence
  axes: [sample, channel, wave, frame]
  angles_deg: [[0, 0], [-3, 0], [3, 0], [0, -3], [0, 3]]
  time_zero: first-firing
  center_frequency_mhz: 7.8125
  sampling_frequency_mhz: 31.25
  first_sample_us: 2
probe: {kind: matrix, elements: 32, pitch_mm: 0.3, element_width_mm: 0.275, dead_rows: true, y_falls: true}
grid: {x_mm: [-4.7, 4.7], y_mm: [-5.1, 5.1], z_mm: [3, 12]}
