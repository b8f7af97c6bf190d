file(GLOB listed CONFIGURE_DEPENDS *.cpp)
fusec_mlir_library(fusec_analysis ${listed})
target_link_libraries(fusec_analysis PUBLIC fusec_fuse)
