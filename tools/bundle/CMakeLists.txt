# `bundle`: the libraries, the command, the Python package and the tests, for a machine with a GPU.

set(bundled fusec_runtime fusec fusec_cli fusec_deploy fusec_deploy_c fusec_launch_cost fusec_kernels fusec_kernel_race
            fusec_tests fusec_runtime_tests fusec_random_tests)
if(TARGET fusec_python_abi3)
  list(APPEND bundled fusec_python_abi3)
endif()
if(TARGET fusec_mpi_tests)
  list(APPEND bundled fusec_mpi fusec_mpi_tests fusec_gray_scott fusec_gray_scott_mpi)
endif()
list(TRANSFORM bundled REPLACE .+ "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE files)
add_custom_target(bundle
  COMMAND ${CMAKE_COMMAND} -E env PYTHON=${FUSEC_PYTHON_312}
          ${CMAKE_CURRENT_SOURCE_DIR}/pack ${PROJECT_BINARY_DIR}/fusec.tar.xz ${CMAKE_STRIP} ${files}
  DEPENDS ${bundled}
  VERBATIM)
