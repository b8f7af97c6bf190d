fusec_mlir_library(fusec_fusion
  batch/batch_gathers.cpp batch/batch_scatters.cpp batch/positions.cpp batch/slices.cpp
  decide.cpp estimates.cpp form_fusions.cpp groups.cpp join.cpp lower_matmul.cpp
  matrix_operands.cpp merge.cpp one_pass.cpp pad_products.cpp place_updates.cpp required.cpp
  stencil/form_stencils.cpp stencil/gathers.cpp stencil/levels.cpp stencil/outline.cpp stencil/round.cpp)
target_link_libraries(fusec_fusion PUBLIC fusec_analysis fusec_simplify)
