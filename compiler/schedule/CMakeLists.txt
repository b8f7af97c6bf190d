file(GLOB_RECURSE listed CONFIGURE_DEPENDS *.cpp)
fusec_mlir_library(fusec_schedule ${listed})
target_link_libraries(fusec_schedule PUBLIC fusec_analysis fusec_emit_pointwise fusec_simt)
