# The kernels: one set of sources, compiled for each instruction set.
file(GLOB kernel_sources CONFIGURE_DEPENDS kernels/vector/*.c)
set(instruction_sets baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND instruction_sets avx2 avx512)
  set(avx2_flags -mavx2 -mfma)
  set(avx512_flags -mavx512f -mavx512dq -mavx512vl -mavx512bw -mfma -mprefer-vector-width=512)
endif()
foreach(isa IN LISTS instruction_sets)
  add_library(kernels_${isa} OBJECT ${kernel_sources})
  target_include_directories(kernels_${isa} PRIVATE .)
  target_compile_definitions(kernels_${isa} PRIVATE ULM_ISA=${isa})
  target_compile_options(kernels_${isa} PRIVATE ${${isa}_flags} -ffp-contract=fast -fno-trapping-math)
  list(APPEND kernel_objects $<TARGET_OBJECTS:kernels_${isa}>)
endforeach()

# The report's page, as the bytes of C strings.
foreach(name page.html page.css page.js viewer.js)
  file(READ report/${name} bytes HEX)
  string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes "${bytes}")
  file(CONFIGURE OUTPUT ${name}.inc CONTENT "${bytes}0\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS report/${name})
endforeach()

# Everything but the command, with its internals in view for the tests.
file(GLOB sources CONFIGURE_DEPENDS */*.c)
list(FILTER sources EXCLUDE REGEX "/cli/[^/]*$")
add_library(vasculum_internals OBJECT ${sources})
target_sources(vasculum_internals INTERFACE ${kernel_objects})
target_include_directories(vasculum_internals
  PUBLIC . ${PROJECT_SOURCE_DIR}/include PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(vasculum_internals SYSTEM PUBLIC ${HDF5_INCLUDE_DIRS} ${storage_includes})
target_compile_definitions(vasculum_internals PRIVATE ULM_VERSION="${PROJECT_VERSION}")
# A model's source builds in the weights that lie beside it, under the same name.
file(GLOB shipped_weights CONFIGURE_DEPENDS */*.h5)
foreach(weights IN LISTS shipped_weights)
  string(REGEX REPLACE "h5$" "c" source ${weights})
  set_source_files_properties(${source} PROPERTIES
    OBJECT_DEPENDS ${weights} COMPILE_DEFINITIONS ULM_SOURCE_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
endforeach()
target_link_libraries(vasculum_internals PUBLIC
  MPI::MPI_C ${HDF5_C_LIBRARIES} ${SCALAPACK_LIBRARY} ${FFTW_MPI_LIBRARY} PkgConfig::LIBS
  PkgConfig::GLIB ${storage_libraries} m)

add_library(vasculum_library SHARED)
target_link_libraries(vasculum_library PRIVATE vasculum_internals PUBLIC MPI::MPI_C)
target_include_directories(vasculum_library
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(vasculum_library PROPERTIES OUTPUT_NAME vasculum EXPORT_NAME vasculum
  VERSION ${PROJECT_VERSION} SOVERSION 0 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

if(VASCULUM_CUDA)
  find_package(CUDAToolkit REQUIRED)
  add_library(cuda_driver OBJECT gpu/cuda.cu)
  target_include_directories(cuda_driver PRIVATE .)
  # In place of the flags for C.
  set_target_properties(cuda_driver PROPERTIES CUDA_STANDARD 17 CUDA_VISIBILITY_PRESET hidden
    COMPILE_OPTIONS "-Xcompiler=-Wall;$<$<BOOL:${VASCULUM_WERROR}>:-Werror=all-warnings>")
  target_link_libraries(vasculum_library PRIVATE cuda_driver
    CUDA::cudart_static CUDA::cublas CUDA::cufft)
endif()

file(GLOB command_sources CONFIGURE_DEPENDS cli/*.c)
add_executable(vasculum ${command_sources})
target_include_directories(vasculum PRIVATE .)
target_link_libraries(vasculum PRIVATE vasculum_library PkgConfig::GLIB)
set_target_properties(vasculum PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
