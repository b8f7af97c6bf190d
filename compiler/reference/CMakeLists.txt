file(GLOB listed CONFIGURE_DEPENDS *.cpp)
fusec_mlir_library(fusec_reference ${listed})
target_link_libraries(fusec_reference PUBLIC fusec_fuse)
