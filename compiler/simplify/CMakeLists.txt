file(GLOB listed CONFIGURE_DEPENDS *.cpp)
fusec_mlir_library(fusec_simplify ${listed})
target_link_libraries(fusec_simplify PUBLIC fusec_fuse)
