fusec_mlir_library(fusec_fusion decide.cpp estimates.cpp form_fusions.cpp groups.cpp merge.cpp one_pass.cpp
                   place_updates.cpp)
target_link_libraries(fusec_fusion PUBLIC fusec_analysis fusec_simplify)
