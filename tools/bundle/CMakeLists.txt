# `bundle`: the libraries, the command and the GPU tests, to carry to a machine with a GPU.

set(bundled fusec_runtime fusec fusec_cli fusec_tests fusec_runtime_tests fusec_random_tests)
list(TRANSFORM bundled REPLACE .+ "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE files)
add_custom_target(bundle
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/pack ${PROJECT_BINARY_DIR}/fusec.tar.xz ${CMAKE_STRIP} ${files}
  DEPENDS ${bundled}
  VERBATIM)
