find_package(GTest REQUIRED)

add_executable(fusec_runtime_tests
  core_test.cpp cpu_test.cpp cuda_test.cpp fake_blas.cpp fake_driver.cpp fake_graphs.cpp
  fault_test.cpp files_test.cpp pool_test.cpp product_test.cpp program_test.cpp replay_test.cpp sim_test.cpp
  sim_tiles_test.cpp sim_together_test.cpp support.cpp tensor_map_test.cpp)
target_include_directories(fusec_runtime_tests SYSTEM PRIVATE ${FUSEC_CUDA_ROOT}/include)
target_link_libraries(fusec_runtime_tests PRIVATE fusec::runtime fusec_archives GTest::gtest_main)
# Optimising the assertions would only slow the build.
target_compile_options(fusec_runtime_tests PRIVATE -O0)
add_test(NAME runtime COMMAND fusec_runtime_tests)
