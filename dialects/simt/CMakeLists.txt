fusec_tablegen(fusec_simt_generated ops.td
  dialect.h.inc -gen-dialect-decls   dialect.cpp.inc -gen-dialect-defs
  types.h.inc   -gen-typedef-decls   types.cpp.inc   -gen-typedef-defs
  ops.h.inc     -gen-op-decls        ops.cpp.inc     -gen-op-defs)

fusec_mlir_library(fusec_simt ops.cpp)
add_dependencies(fusec_simt fusec_simt_generated)
