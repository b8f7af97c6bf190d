fusec_mlir_library(fusec_schedule
  abstract.cpp block_emitter.cpp bundle.cpp choose_bundles.cpp combiner.cpp emit_cpu.cpp emit_gpu.cpp emit_scan.cpp
  expand_reduce.cpp form.cpp kernel_builder.cpp parameters.cpp point_emitter.cpp scatter.cpp
  schedule.cpp shared_tiles.cpp space.cpp split.cpp streams.cpp sweep_emitter.cpp sweeps.cpp tile_bins.cpp
  tile_cpu.cpp tile_loop.cpp tile_reduction.cpp tile_scan.cpp tiler.cpp tiling.cpp
  sort/emit_cpu.cpp sort/emit_network.cpp sort/emit_radix.cpp sort/sort.cpp sort/sort_emitter.cpp
  sort/sort_tiler.cpp sort/stage.cpp sort/tile_network.cpp sort/tile_radix.cpp
  stencil/abstract.cpp stencil/emit.cpp stencil/places.cpp stencil/rings.cpp stencil/turn.cpp)
target_link_libraries(fusec_schedule PUBLIC fusec_analysis fusec_emit_pointwise fusec_simt)
