pkg_check_modules(CRITERION REQUIRED IMPORTED_TARGET criterion)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support OBJECT ${support_sources})
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC vasculum_internals PkgConfig::CRITERION)

foreach(kind unit parallel)
  file(GLOB ${kind}_sources CONFIGURE_DEPENDS ${kind}/*.c)
  add_executable(${kind}_tests ${${kind}_sources})
  target_link_libraries(${kind}_tests PRIVATE test_support vasculum_internals)
endforeach()

# Criterion exits with 0 when a filter matches nothing, or when a test leaks after passing.
set(failure_signs "Tested: 0 " "Sanitizer" "crashed during")
add_test(NAME unit COMMAND unit_tests)
set_tests_properties(unit PROPERTIES TIMEOUT 600 FAIL_REGULAR_EXPRESSION "${failure_signs}")

# A rank starts MPI only once, so each parallel test has an mpirun of its own.
foreach(source IN LISTS parallel_sources)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  file(STRINGS ${source} declarations REGEX "^Test\\(")
  foreach(declaration IN LISTS declarations)
    string(REGEX REPLACE "^Test\\(([a-z_0-9]+), ([a-z_0-9]+).*" "\\1/\\2" name "${declaration}")
    foreach(ranks 1 2 3)
      add_test(NAME ${name}/${ranks} COMMAND ${PROJECT_SOURCE_DIR}/tools/local-mpirun -n ${ranks}
        $<TARGET_FILE:parallel_tests> -j1 --filter ${name})
      set_tests_properties(${name}/${ranks} PROPERTIES TIMEOUT 120
        FAIL_REGULAR_EXPRESSION "${failure_signs}")
    endforeach()
  endforeach()
endforeach()

add_executable(example ${PROJECT_SOURCE_DIR}/docs/examples/track_from_memory.c)
target_link_libraries(example PRIVATE vasculum_library m)
add_test(NAME example COMMAND example)
set_tests_properties(example PROPERTIES PASS_REGULAR_EXPRESSION "^1 track, at 20 mm/s"
  FAIL_REGULAR_EXPRESSION "${failure_signs}")

# Only compiled here; tools/fuzz links and runs it.
add_library(fuzz_target OBJECT fuzz/parsers.c)
target_link_libraries(fuzz_target PRIVATE vasculum_internals)

# The command with the GPU's threads run on the host.
file(GLOB command_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/cli/*.c)
add_executable(vasculum_emulated ${command_sources} gpu/emulation.c)
target_link_libraries(vasculum_emulated PRIVATE vasculum_internals)
set_target_properties(vasculum_emulated PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
