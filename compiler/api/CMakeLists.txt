add_library(fusec_api OBJECT
  array.cpp binding.cpp block.cpp build_values.cpp call.cpp control.cpp creation.cpp
  differences.cpp distributions.cpp dlpack.cpp einsum.cpp element.cpp elementwise.cpp fetch.cpp
  fates.cpp files.cpp flush.cpp flush_policy.cpp function.cpp guards.cpp histogram.cpp indexing.cpp launch.cpp
  manipulation.cpp masks.cpp module.cpp nonzero.cpp norms.cpp offsets.cpp ordering.cpp places.cpp
  plans.cpp positions.cpp print.cpp products.cpp quantiles.cpp random.cpp reduction.cpp region.cpp
  repeats.cpp scans.cpp selection.cpp storage.cpp subscripts.cpp trace.cpp trace_calls.cpp
  tracer.cpp transfers.cpp unique.cpp value.cpp view.cpp
  cuda/catalog.cpp cuda/cuda_call.cpp cuda/cuda_kernel.cpp cuda/cuda_source.cpp cuda/cuda_struct.cpp
  cuda/headers.cpp cuda/nvrtc.cpp cuda/signature.cpp cuda/source_text.cpp
  own/grid.cpp own/ids.cpp own/kernel.cpp own/launch.cpp own/operands.cpp own/recording.cpp
  own/testing.cpp
  sharded/agreement.cpp sharded/collective.cpp sharded/records.cpp sharded/reductions.cpp
  sharded/replay.cpp sharded/sharding.cpp sharded/splits.cpp sharded/totals.cpp)
# ccache does not see the files that this one embeds, so their digests are part of its command.
set(device_headers include/fusec/kernel.cuh cuda/signature.cuh)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${device_headers})
foreach(header ${device_headers})
  file(MD5 ${CMAKE_CURRENT_SOURCE_DIR}/${header} digest)
  string(APPEND digests ${digest})
endforeach()
set_property(SOURCE cuda/headers.cpp PROPERTY COMPILE_DEFINITIONS
             FUSEC_API_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}" FUSEC_DIGESTS="${digests}")
target_include_directories(fusec_api PRIVATE include)
target_link_libraries(fusec_api PRIVATE fusec_rules fusec_runtime_headers)
set_target_properties(fusec_api PROPERTIES OPTIMIZE_DEPENDENCIES ON)

# The whole pipeline goes in, because the command line calls parts of it that the API does not.
add_library(fusec SHARED $<TARGET_OBJECTS:fusec_api> $<TARGET_OBJECTS:fusec_partition>)
add_library(fusec::fusec ALIAS fusec)
target_include_directories(fusec INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/dialects/fuse/include>)
target_compile_features(fusec PUBLIC cxx_std_20)
target_link_libraries(fusec
  PUBLIC fusec_runtime
  PRIVATE fusec_archives fusec_rules ${CMAKE_DL_LIBS} $<LINK_LIBRARY:WHOLE_ARCHIVE,fusec_pipeline>)
fusec_shared_library(fusec)
