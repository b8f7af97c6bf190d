# tools/fuzz builds this with libFuzzer. Any other build only compiles the entry point.
if(NOT FUSEC_SANITIZE MATCHES fuzzer-no-link)
  add_library(fusec_fuzz OBJECT parsers.cpp)
else()
  # These few of the API's sources spare a build of the whole compiler.
  set(sources call.cpp cuda/signature.cpp cuda/source_text.cpp)
  list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/compiler/api/)
  add_executable(fusec_fuzz parsers.cpp ${sources})
  target_link_options(fusec_fuzz PRIVATE -fsanitize=fuzzer)
endif()
target_include_directories(fusec_fuzz PRIVATE ${PROJECT_SOURCE_DIR}/compiler/api/include)
target_link_libraries(fusec_fuzz PRIVATE fusec_archives fusec_rules)
