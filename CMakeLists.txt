cmake_minimum_required(VERSION 3.18)
project(vasculum VERSION 0.1.0 LANGUAGES C)

option(VASCULUM_TESTS "Build the tests, which need Criterion" OFF)
option(VASCULUM_WERROR "Treat warnings as errors" OFF)
option(VASCULUM_SANITIZE "Build with AddressSanitizer and UBSan" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Release, RelWithDebInfo or Debug" FORCE)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_package(MPI REQUIRED COMPONENTS C)
set(HDF5_PREFER_PARALLEL TRUE)
find_package(HDF5 1.10.7 REQUIRED COMPONENTS C)
if(NOT HDF5_IS_PARALLEL)
  message(FATAL_ERROR "vasculum needs parallel HDF5 (Debian: libhdf5-openmpi-dev)")
endif()
find_package(PkgConfig REQUIRED)
pkg_check_modules(GLIB REQUIRED IMPORTED_TARGET glib-2.0>=2.68)
pkg_check_modules(LIBS REQUIRED IMPORTED_TARGET openblas fftw3f yaml-0.1 libdeflate libpng libcjson
  blosc liblzf)
# Not by pkg-config, which would bring serial HDF5's headers and library with it.
find_library(MATIO_LIBRARY matio REQUIRED)
find_path(MATIO_INCLUDE_DIR matio.h REQUIRED)
pkg_search_module(SCALAPACK REQUIRED IMPORTED_TARGET scalapack-openmpi scalapack)

# Complex products need no recovery of infinities, as input is checked to be finite.
add_compile_options(-Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wstrict-prototypes
  -Wmissing-prototypes -Wno-missing-field-initializers -fno-math-errno
  $<$<C_COMPILER_ID:GNU>:-fcx-limited-range> $<$<BOOL:${VASCULUM_WERROR}>:-Werror>)
add_compile_definitions(_GNU_SOURCE)
if(VASCULUM_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()

add_subdirectory(src)
if(VASCULUM_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
