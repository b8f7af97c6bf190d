# lit runs the .mlir and .test files of every folder here; GoogleTest suites add themselves.

find_program(FUSEC_LIT NAMES lit llvm-lit HINTS ${llvm_bindir} REQUIRED)
file(CONFIGURE OUTPUT lit.site.cfg.py @ONLY CONTENT [[
config.binary_dir = "@PROJECT_BINARY_DIR@"
config.llvm_tools_dir = "@llvm_bindir@"
config.sanitizers = "@FUSEC_SANITIZE@"
config.cuda_root = "@FUSEC_CUDA_ROOT@"
lit_config.load_config(config, "@CMAKE_CURRENT_SOURCE_DIR@/lit.cfg.py")
]])
add_test(NAME lit COMMAND ${FUSEC_LIT} --succinct --verbose ${CMAKE_CURRENT_BINARY_DIR})

add_subdirectory(runtime)
add_subdirectory(random)
add_subdirectory(api)
if(FUSEC_PYTHON)
  add_subdirectory(python)
  add_subdirectory(torch)
  if(TARGET fusec::mpi)
    add_subdirectory(mpi)
  endif()
endif()
add_subdirectory(compiler)
add_subdirectory(fuzz)
