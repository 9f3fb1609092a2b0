cmake_minimum_required(VERSION 3.18)
project(vasculum VERSION 0.1.0 LANGUAGES C
  DESCRIPTION "3D ultrasound localization microscopy on MPI")
include(GNUInstallDirs)

set(VASCULUM_BLAS openblas CACHE STRING "The pkg-config name of a BLAS with CBLAS and LAPACK")
option(VASCULUM_TESTS "Build the tests, which need Criterion" OFF)
option(VASCULUM_FUZZ "Build the libFuzzer target, which needs Clang" OFF)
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
pkg_check_modules(LIBS REQUIRED IMPORTED_TARGET ${VASCULUM_BLAS}
  fftw3f yaml-0.1 libdeflate libpng jansson)
# Not every distribution has pkg-config files for these, and matio's would bring in serial HDF5.
find_library(SCALAPACK_LIBRARY NAMES scalapack-openmpi scalapack REQUIRED)
foreach(name matio blosc lzf)
  find_library(${name}_LIBRARY ${name} REQUIRED)
  find_path(${name}_INCLUDE_DIR ${name}.h PATH_SUFFIXES lib${name} REQUIRED)
  list(APPEND storage_libraries ${${name}_LIBRARY})
  list(APPEND storage_includes ${${name}_INCLUDE_DIR})
endforeach()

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
include(tools/packaging/install.cmake)
if(VASCULUM_FUZZ)
  add_executable(fuzz_parsers tests/fuzz/parsers.c)
  target_link_libraries(fuzz_parsers PRIVATE vasculum_internals -fsanitize=fuzzer)
endif()
if(VASCULUM_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
