cmake_minimum_required(VERSION 3.25)
project(fusec VERSION 0.1.0 LANGUAGES C CXX)

option(FUSEC_COMPILER "Build the compiler; without it, only the runtime, which needs no LLVM" ON)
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
add_link_options(-fuse-ld=lld LINKER:--as-needed LINKER:--gc-sections)
include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/runtime/include)

# A shared library of ours exports namespace fusec and nothing that was linked into it.
function(fusec_export_own_symbols target)
  set(script ${PROJECT_SOURCE_DIR}/runtime/exports.map)
  target_link_options(${target} PRIVATE LINKER:--version-script=${script} LINKER:--no-undefined)
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${script})
endfunction()

include(third_party/ccache.cmake)
include(third_party/runtime.cmake)
add_subdirectory(runtime)

if(FUSEC_COMPILER)
  include(third_party/mlir.cmake)
  add_subdirectory(dialects)
  add_subdirectory(compiler)
  add_subdirectory(tools)
  if(FUSEC_TESTS)
    enable_testing()
    add_subdirectory(test)
    add_subdirectory(docs/examples)
    add_subdirectory(tools/bundle)
  endif()
endif()
