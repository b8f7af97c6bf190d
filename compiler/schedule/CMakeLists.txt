fusec_mlir_library(fusec_schedule
  # From a nest to a form.
  abstract.cpp form.cpp schedule.cpp space.cpp split.cpp streams.cpp sweeps.cpp
  tile_cpu.cpp tile_loop.cpp tile_reduction.cpp tiler.cpp tiling.cpp
  # From a form to a kernel.
  combiner.cpp emit_cpu.cpp emit_gpu.cpp expand_reduce.cpp kernel_builder.cpp point_emitter.cpp
  shared_tiles.cpp sweep_emitter.cpp)
target_link_libraries(fusec_schedule PUBLIC fusec_analysis fusec_emit_pointwise fusec_simt)
