# The rat brain of Open-3DULM (Zenodo record 14289690). See docs/public-data.md.
input:
  files: IQ*.mat
  # The files hold their grid in wavelengths, but neither of these.
  wavelength_mm: 0.19712
  frame_rate_hz: 260
