add_library(fusec_libdevice STATIC nvptx/libdevice.cpp)
target_compile_definitions(fusec_libdevice PRIVATE FUSEC_LIBDEVICE="${FUSEC_LIBDEVICE}")
set_property(SOURCE nvptx/libdevice.cpp PROPERTY OBJECT_DEPENDS ${FUSEC_LIBDEVICE})

fusec_mlir_library(fusec_target
  codegen.cpp line_table.cpp lowering.cpp
  host/bfloat.cpp host/linker.cpp host/lower_host.cpp host/lower_to_cpu.cpp host/lower_to_sim.cpp
  host/object.cpp host/vector_maths.cpp
  nvptx/accesses.cpp nvptx/lower_to_nvvm.cpp nvptx/narrow_integers.cpp nvptx/ptx.cpp nvptx/tile_copies.cpp)
target_link_libraries(fusec_target PUBLIC fusec_simt fusec_rules PRIVATE fusec_libdevice)
