# `cmake --install`: the libraries, their headers, the commands, and what find_package(fusec) reads.
# The installed tree can be moved. pip installs the Python package.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/fusec)
file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})

# fusec_install(set target...): each set of targets has a file of its own.
function(fusec_install set)
  set_target_properties(${ARGN} PROPERTIES INSTALL_RPATH "$ORIGIN;$ORIGIN/${to_libraries}")
  install(TARGETS ${ARGN} EXPORT ${set} INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT ${set} NAMESPACE fusec:: DESTINATION ${package_folder})
endfunction()

set(headers runtime/include)
if(FUSEC_COMPILER)
  list(APPEND headers compiler/api/include dialects/fuse/include)
  set_target_properties(fusec_cli PROPERTIES EXPORT_NAME cli)
  set_target_properties(fusec-opt PROPERTIES EXPORT_NAME opt)
  fusec_install(fusec-targets fusec_runtime fusec fusec_cli fusec-opt)
else()
  fusec_install(fusec-targets fusec_runtime)
endif()
if(TARGET fusec_mpi)
  # A cluster's MPI is seldom where the loader looks.
  set_target_properties(fusec_mpi PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  fusec_install(fusec-mpi-targets fusec_mpi)
endif()

list(TRANSFORM headers REPLACE .+ "${PROJECT_SOURCE_DIR}/\\0/fusec")
install(DIRECTORY ${headers} TYPE INCLUDE)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE ${PROJECT_SOURCE_DIR}/NOTICE TYPE DOC)
write_basic_package_version_file(fusec-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES fusec-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/fusec-config-version.cmake
        DESTINATION ${package_folder})
