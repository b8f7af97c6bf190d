fusec_mlir_library(fusec_simplify contract.cpp decompose.cpp formula.cpp function_pass.cpp
                   infer_shapes.cpp passes.cpp relax.cpp simplify.cpp sink_gathers.cpp)
target_link_libraries(fusec_simplify PUBLIC fusec_fuse)
