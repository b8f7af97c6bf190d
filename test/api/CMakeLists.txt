find_package(GTest REQUIRED)

add_library(fusec_test_support STATIC schedule_support.cpp support.cpp)
target_link_libraries(fusec_test_support PUBLIC fusec::fusec GTest::gmock)
set_target_properties(fusec_test_support PROPERTIES OPTIMIZE_DEPENDENCIES ON)

add_executable(fusec_tests
  c_api_test.cpp cuda_kernel_test.cpp debug_test.cpp kernel_launch_test.cpp kernel_test.cpp
  complex_test.cpp control_test.cpp differences_test.cpp dlpack_test.cpp for_loop_test.cpp
  gather_test.cpp guards_test.cpp host_loop_test.cpp idle_threads_test.cpp indexing_test.cpp
  interop_test.cpp jit_test.cpp lazy_test.cpp linear_test.cpp mask_test.cpp pitfalls_test.cpp
  pointwise_test.cpp random_numbers_test.cpp reduction_test.cpp repeated_call_test.cpp
  scans_test.cpp schedule_norm_test.cpp schedule_reduction_test.cpp schedule_scan_test.cpp
  schedule_scatter_test.cpp schedule_sort_test.cpp schedule_test.cpp types_test.cpp view_test.cpp)
target_link_libraries(fusec_tests PRIVATE fusec_test_support GTest::gtest_main)
# The time goes to the libraries; optimising the assertions would only slow the build.
target_compile_options(fusec_tests PRIVATE -O0)
set_target_properties(fusec_tests PROPERTIES OPTIMIZE_DEPENDENCIES ON)

foreach(device reference cpu sim sim-tiny)
  add_test(NAME api.${device} COMMAND fusec_tests)
  set_property(TEST api.${device} PROPERTY ENVIRONMENT
               FUSEC_DEVICE=${device} FUSEC_FALLBACK=0 CUDA_HOME=${FUSEC_CUDA_ROOT}
               FUSEC_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache)
endforeach()
