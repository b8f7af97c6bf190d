find_package(GTest REQUIRED)

add_executable(fusec_random_tests
  arithmetic.cpp
  bounds.cpp
  generator.cpp
  masks.cpp
  motifs.cpp
  numbers.cpp
  ordered.cpp
  random_test.cpp
  script.cpp
  subscripts.cpp
  views.cpp)
target_link_libraries(fusec_random_tests PRIVATE fusec::fusec GTest::gtest_main)
# The time goes to the libraries; optimising the generator would only slow the build.
target_compile_options(fusec_random_tests PRIVATE -O0)

# Each device gets programs of its own. The cache is off so that every kernel is compiled.
function(fusec_random_test device seed)
  add_test(NAME random.${device} COMMAND fusec_random_tests)
  set_property(TEST random.${device} PROPERTY ENVIRONMENT
               FUSEC_DEVICE=${device} FUSEC_RANDOM_SEED=${seed} FUSEC_FALLBACK=0 FUSEC_CACHE_DIR=off)
endfunction()
fusec_random_test(sim 0)
fusec_random_test(sim-tiny 1000)
fusec_random_test(cpu 2000)
