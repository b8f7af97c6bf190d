fusec_mlir_library(fusec_pipeline
  build_id.cpp import.cpp kernel_steps.cpp kernels.cpp library_steps.cpp own_steps.cpp parse.cpp
  pipeline.cpp portable/accesses.cpp portable/arithmetic.cpp portable/compile.cpp portable/import.cpp
  registration.cpp splice.cpp stages.cpp steps.cpp workspace.cpp)
target_link_libraries(fusec_pipeline PUBLIC
  fusec_simplify fusec_fusion fusec_memory fusec_schedule fusec_target fusec_reference)
target_link_options(fusec_pipeline INTERFACE LINKER:--build-id=sha1)
