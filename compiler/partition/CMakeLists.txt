# It works on traced graphs, and so needs no MLIR.
add_library(fusec_partition OBJECT axes.cpp demand.cpp partition.cpp phases.cpp piece.cpp rows.cpp
            tasks.cpp)
target_link_libraries(fusec_partition PRIVATE fusec_rules fusec_runtime_headers)
set_target_properties(fusec_partition PROPERTIES CXX_VISIBILITY_PRESET hidden
                      OPTIMIZE_DEPENDENCIES ON)
