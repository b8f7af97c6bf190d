fusec_mlir_library(fusec_reference
  elements.cpp interpreter.cpp irregular.cpp linear.cpp semantics.cpp)
target_link_libraries(fusec_reference PUBLIC fusec_fuse)
