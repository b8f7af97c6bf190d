fusec_mlir_library(fusec_analysis
  build_nest.cpp index.cpp layouts.cpp nest.cpp reads.cpp)
target_link_libraries(fusec_analysis PUBLIC fusec_fuse)
