# What `cmake --install` and CPack deliver.
include(CMakePackageConfigHelpers)
set(here ${CMAKE_CURRENT_LIST_DIR})
set(cmake_folder ${CMAKE_INSTALL_LIBDIR}/cmake/vasculum)

# The installed tree can be moved as a whole.
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
set_target_properties(vasculum PROPERTIES INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
set_target_properties(vasculum vasculum_library PROPERTIES INSTALL_RPATH_USE_LINK_PATH TRUE)

install(TARGETS vasculum)
install(TARGETS vasculum_library EXPORT vasculum)
install(DIRECTORY include/vasculum TYPE INCLUDE)

install(EXPORT vasculum NAMESPACE vasculum:: FILE targets.cmake DESTINATION ${cmake_folder})
write_basic_package_version_file(vasculum-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${here}/vasculum-config.cmake ${PROJECT_BINARY_DIR}/vasculum-config-version.cmake
  DESTINATION ${cmake_folder})

list(TRANSFORM MPI_C_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE mpi_flags)
list(JOIN mpi_flags " " mpi_flags)
list(JOIN MPI_C_LIBRARIES " " mpi_libraries)
configure_file(${here}/vasculum.pc.in vasculum.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/vasculum.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

install(FILES ${here}/vasculum.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${here}/completion.bash RENAME vasculum
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)
install(DIRECTORY docs configs jobs TYPE DOC)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The vasculum project")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS openmpi-bin)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS libopenmpi-dev)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
include(CPack)
