file(GLOB listed CONFIGURE_DEPENDS *.cpp)
fusec_mlir_library(fusec_pipeline ${listed})
target_link_libraries(fusec_pipeline PUBLIC
  fusec_simplify fusec_fusion fusec_memory fusec_schedule fusec_target fusec_reference)
target_link_options(fusec_pipeline INTERFACE LINKER:--build-id=sha1)
