fusec_tablegen(fusec_simt_generated ops.td
  dialect.h.inc "-gen-dialect-decls -dialect=simt"   dialect.cpp.inc "-gen-dialect-defs -dialect=simt"
  types.h.inc   "-gen-typedef-decls -typedefs-dialect=simt"   types.cpp.inc   "-gen-typedef-defs -typedefs-dialect=simt"
  ops.h.inc     -gen-op-decls        ops.cpp.inc     -gen-op-defs)

fusec_mlir_library(fusec_simt ops.cpp)
add_dependencies(fusec_simt fusec_simt_generated)
