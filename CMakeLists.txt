cmake_minimum_required(VERSION 3.25)

# For pip, prefer the compiler of tools/check: it is faster, and finds its results in ccache.
if(SKBUILD AND NOT CMAKE_CXX_COMPILER)
  find_program(CMAKE_CXX_COMPILER NAMES $ENV{CXX} clang++-22 c++)
endif()
project(fusec VERSION 0.1.0 LANGUAGES C CXX)

option(FUSEC_COMPILER "Build the compiler; without it, only the runtime, which needs no LLVM" ON)
option(FUSEC_PYTHON "Build the Python package" ON)
option(FUSEC_MPI "Build libfusec_mpi, if there is an MPI" ON)
option(FUSEC_TESTS "Build the tests" ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

# The reference interpreter and the tests' host loops must round each operation on its own.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off
                    -ffunction-sections -fdata-sections)
include(CheckLinkerFlag)
check_linker_flag(CXX -fuse-ld=lld FUSEC_HAS_LLD)
if(NOT FUSEC_HAS_LLD)
  unset(FUSEC_HAS_LLD CACHE)
  message(FATAL_ERROR "fusec links with lld, which ${CMAKE_CXX_COMPILER} cannot find. On Debian, "
                      "install clang-22 and lld-22; for g++, install lld.")
endif()
add_link_options(-fuse-ld=lld LINKER:--as-needed LINKER:--gc-sections)
include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/runtime/include)

# A shared library of ours exports namespace fusec and nothing that was linked into it.
function(fusec_export_own_symbols target)
  set(script ${PROJECT_SOURCE_DIR}/runtime/exports.map)
  target_link_options(${target} PRIVATE LINKER:--version-script=${script} LINKER:--no-undefined
                                        LINKER:-Bsymbolic-functions)
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${script})
endfunction()

# A build for pip can use the CUDA files that tools/quickstart fetched.
file(GLOB fetched_cuda ${PROJECT_SOURCE_DIR}/build/cuda/nvidia/cu*)
if(SKBUILD AND fetched_cuda AND NOT FUSEC_CUDA_ROOT)
  list(GET fetched_cuda -1 FUSEC_CUDA_ROOT)
endif()

include(third_party/ccache.cmake)
include(third_party/runtime.cmake)
add_subdirectory(runtime)

if(FUSEC_COMPILER)
  include(third_party/mlir.cmake)
  add_subdirectory(dialects)
  add_subdirectory(compiler)
  if(FUSEC_PYTHON)
    add_subdirectory(compiler/python)
  endif()
  if(NOT SKBUILD)
    add_subdirectory(tools)
  endif()
  if(FUSEC_TESTS)
    enable_testing()
    add_subdirectory(test)
    add_subdirectory(docs/examples)
    add_subdirectory(tools/bundle)
  endif()
endif()
