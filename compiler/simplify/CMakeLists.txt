fusec_mlir_library(fusec_simplify
  complex_forms.cpp complex_functions.cpp contract.cpp decompose.cpp decompose_indexing.cpp
  decompose_matmul.cpp decompose_ordering.cpp decompose_random.cpp decompose_scans.cpp formula.cpp
  function_pass.cpp infer_shapes.cpp passes.cpp relax.cpp simplify.cpp sink_gathers.cpp
  split_complex.cpp unroll_loops.cpp
  recurrence/cursors.cpp recurrence/form_recurrences.cpp recurrence/loop_to_scan.cpp
  recurrence/repeats.cpp recurrence/roll.cpp recurrence/stacks.cpp recurrence/stepper.cpp)
target_link_libraries(fusec_simplify PUBLIC fusec_fuse)
