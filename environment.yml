# Builds vasculum without root. See docs/install.md.
name: vasculum
channels: [conda-forge]
dependencies:
  - c-compiler
  - cmake
  - make
  - pkg-config
  - openmpi
  - hdf5=*=mpi_openmpi*
  - scalapack
  - openblas
  - fftw=*=mpi_openmpi*
  - glib
  - yaml
  - jansson
  - libpng
  - cairo
  - xorg-xorgproto
  - zlib
  - expat
  - libdeflate
  - libmatio
  - blosc
  - liblzf
