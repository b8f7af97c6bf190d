fusec_mlir_library(fusec_schedule
  abstract.cpp combiner.cpp emit_kernel.cpp expand_reduce.cpp form.cpp
  kernel_builder.cpp point_emitter.cpp schedule.cpp space.cpp streams.cpp sweeps.cpp tiling.cpp)
target_link_libraries(fusec_schedule PUBLIC fusec_analysis fusec_emit_pointwise fusec_simt)
