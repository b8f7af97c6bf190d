# The rules and the arithmetic of single elements, which the API shares. They need no MLIR.
add_library(fusec_rules STATIC evaluate.cpp kinds.cpp shape_rules.cpp)
target_include_directories(fusec_rules PUBLIC include)
target_link_libraries(fusec_rules PUBLIC fusec_runtime)
set_target_properties(fusec_rules PROPERTIES CXX_VISIBILITY_PRESET hidden OPTIMIZE_DEPENDENCIES ON)

fusec_tablegen(fusec_fuse_ops_generated ops.td
  dialect.h.inc -gen-dialect-decls   dialect.cpp.inc -gen-dialect-defs
  ops.h.inc     -gen-op-decls        ops.cpp.inc     -gen-op-defs)
fusec_tablegen(fusec_fuse_fusion_generated fusion.td
  attributes.h.inc -gen-attrdef-decls   attributes.cpp.inc -gen-attrdef-defs
  fusion.h.inc     -gen-op-decls        fusion.cpp.inc     -gen-op-defs)

fusec_mlir_library(fusec_fuse control.cpp dialect.cpp fusion.cpp irregular_rules.cpp
                   linear_rules.cpp ops.cpp rules.cpp scan.cpp syntax.cpp types.cpp)
add_dependencies(fusec_fuse fusec_fuse_ops_generated fusec_fuse_fusion_generated)
target_link_libraries(fusec_fuse PUBLIC fusec_rules)

fusec_mlir_library(fusec_emit_pointwise emit_pointwise.cpp)
target_link_libraries(fusec_emit_pointwise PUBLIC fusec_fuse fusec_simt)
