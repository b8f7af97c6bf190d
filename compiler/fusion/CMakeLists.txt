file(GLOB listed CONFIGURE_DEPENDS *.cpp)
fusec_mlir_library(fusec_fusion ${listed})
target_link_libraries(fusec_fusion PUBLIC fusec_analysis fusec_simplify)
