find_package(GTest REQUIRED)

file(GLOB listed CONFIGURE_DEPENDS *.cpp)
add_executable(fusec_runtime_tests ${listed})
target_include_directories(fusec_runtime_tests SYSTEM PRIVATE ${FUSEC_CUDA_ROOT}/include)
target_link_libraries(fusec_runtime_tests PRIVATE fusec::runtime GTest::gtest_main)
# Optimising the assertions would only slow the build.
target_compile_options(fusec_runtime_tests PRIVATE -O0)
add_test(NAME runtime COMMAND fusec_runtime_tests)
