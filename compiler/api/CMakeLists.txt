add_library(fusec_api OBJECT
  array.cpp binding.cpp block.cpp build_values.cpp call.cpp creation.cpp differences.cpp
  distributions.cpp dlpack.cpp einsum.cpp element.cpp elementwise.cpp fetch.cpp flush.cpp
  flush_policy.cpp function.cpp guards.cpp histogram.cpp indexing.cpp launch.cpp control.cpp region.cpp
  manipulation.cpp masks.cpp module.cpp nonzero.cpp norms.cpp offsets.cpp ordering.cpp places.cpp
  plans.cpp positions.cpp print.cpp products.cpp quantiles.cpp random.cpp reduction.cpp
  repeats.cpp scans.cpp selection.cpp storage.cpp subscripts.cpp trace.cpp tracer.cpp unique.cpp
  value.cpp view.cpp)
target_include_directories(fusec_api PRIVATE include)
target_link_libraries(fusec_api PRIVATE fusec_rules fusec_runtime_headers)
set_target_properties(fusec_api PROPERTIES OPTIMIZE_DEPENDENCIES ON)

# The whole pipeline goes in, because the command line calls parts of it that the API does not.
add_library(fusec SHARED $<TARGET_OBJECTS:fusec_api>)
add_library(fusec::fusec ALIAS fusec)
target_include_directories(fusec INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/dialects/fuse/include>)
target_compile_features(fusec PUBLIC cxx_std_20)
target_link_libraries(fusec
  PUBLIC fusec_runtime
  PRIVATE fusec_rules $<LINK_LIBRARY:WHOLE_ARCHIVE,fusec_pipeline>)
fusec_export_own_symbols(fusec)
