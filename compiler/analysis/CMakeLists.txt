fusec_mlir_library(fusec_analysis
  build_nest.cpp index.cpp layouts.cpp nest.cpp reads.cpp
  stencil/build_stencil.cpp stencil/choose_tiling.cpp stencil/estimate.cpp stencil/flow.cpp
  stencil/interior.cpp stencil/placement.cpp stencil/stencil.cpp stencil/tile.cpp stencil/window.cpp)
target_link_libraries(fusec_analysis PUBLIC fusec_fuse)
