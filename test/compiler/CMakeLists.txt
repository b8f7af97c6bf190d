find_package(GTest REQUIRED)

# The shared library hides the analyses, so their tests link them directly.
add_executable(fusec_analysis_tests index_test.cpp)
target_link_libraries(fusec_analysis_tests PRIVATE
  fusec_analysis fusec_mlir fusec_runtime GTest::gtest_main)
add_test(NAME analysis COMMAND fusec_analysis_tests)

add_executable(fusec_pipeline_tests pipeline_test.cpp)
target_link_libraries(fusec_pipeline_tests PRIVATE fusec_test_support GTest::gtest_main)
target_compile_options(fusec_pipeline_tests PRIVATE -O0)
add_test(NAME pipeline COMMAND fusec_pipeline_tests)
set_property(TEST pipeline PROPERTY ENVIRONMENT FUSEC_CACHE_DIR=off)
