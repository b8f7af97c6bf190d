# The Python package. The build tree's python/ folder is importable, and pip installs the same.

if(NOT Python_EXECUTABLE AND EXISTS ${PROJECT_BINARY_DIR}/venv/bin/python)
  set(Python_EXECUTABLE ${PROJECT_BINARY_DIR}/venv/bin/python)
endif()
find_package(Python 3.11 COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
if(Python_FOUND)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                  OUTPUT_VARIABLE nanobind_DIR OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
if(NOT nanobind_DIR)
  message(FATAL_ERROR "The Python package needs Python 3.11 or later, with its headers (Debian's "
                      "python3-dev) and nanobind. Run tools/quickstart, or set FUSEC_PYTHON=OFF.")
endif()
find_package(nanobind CONFIG REQUIRED)
set(FUSEC_PYTHON_EXECUTABLE ${Python_EXECUTABLE} CACHE INTERNAL "")

set(FUSEC_PYTHON_EXPORTS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
function(fusec_python_module target folder)
  nanobind_add_module(${target} STABLE_ABI NOMINSIZE NOSTRIP NB_SUPPRESS_WARNINGS NB_DOMAIN fusec
    array.cpp devices.cpp differences.cpp files.cpp functions.cpp indexing.cpp interop.cpp interpreter.cpp jit.cpp
    kernels.cpp launcher.cpp linear.cpp control.cpp module.cpp objects.cpp ordering.cpp programs.cpp
    random.cpp scans.cpp scopes.cpp settings.cpp sharding.cpp subscript.cpp)
  target_link_libraries(${target} PRIVATE fusec::fusec)
  if(TARGET fusec_mpi)
    add_dependencies(${target} fusec_mpi)
  endif()
  target_compile_definitions(${target} PRIVATE FUSEC_VERSION="${PROJECT_VERSION}"
                             FUSEC_ABI="${FUSEC_ABI}")
  target_link_options(${target} PRIVATE LINKER:--version-script=${FUSEC_PYTHON_EXPORTS})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME _core OPTIMIZE_DEPENDENCIES ON
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder}/fusec)
endfunction()

fusec_python_module(fusec_python python)

# Links, so that a change to a source needs no build.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS fusec/*.py fusec/*.pyi fusec/py.typed)
foreach(source ${sources})
  cmake_path(RELATIVE_PATH source OUTPUT_VARIABLE name)
  cmake_path(GET name PARENT_PATH folder)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/python/${folder})
  file(CREATE_LINK ${source} ${PROJECT_BINARY_DIR}/python/${name} SYMBOLIC)
endforeach()

if(SKBUILD)
  set_target_properties(fusec_python fusec PROPERTIES INSTALL_RPATH $ORIGIN)
  install(TARGETS fusec_python fusec fusec_runtime
          LIBRARY DESTINATION fusec COMPONENT python NAMELINK_SKIP)
  if(TARGET fusec_mpi)
    # A cluster's MPI is seldom where the loader looks.
    set_target_properties(fusec_mpi PROPERTIES INSTALL_RPATH $ORIGIN INSTALL_RPATH_USE_LINK_PATH ON)
    install(TARGETS fusec_mpi LIBRARY DESTINATION fusec COMPONENT python NAMELINK_SKIP)
  endif()
  return()
endif()

# PyTorch finds the back end by the entry point of pyproject.toml, which no installer writes here.
set(metadata ${PROJECT_BINARY_DIR}/python/fusec.dist-info)
file(WRITE ${metadata}/METADATA "Metadata-Version: 2.1\nName: fusec\nVersion: ${PROJECT_VERSION}\n")
file(WRITE ${metadata}/entry_points.txt "[torch_dynamo_backends]\nfusec = fusec.torch:backend\n")

# Compiling the sources is most of an import, and some environments forbid Python to keep the result.
add_custom_command(
  OUTPUT bytecode.stamp
  COMMAND ${Python_EXECUTABLE} -m compileall -q ${PROJECT_BINARY_DIR}/python
  COMMAND ${CMAKE_COMMAND} -E touch bytecode.stamp
  DEPENDS ${sources}
  VERBATIM)
add_custom_target(fusec_python_bytecode DEPENDS bytecode.stamp)
add_dependencies(fusec_python fusec_python_bytecode)

# The bundle runs under whatever Python it finds, so its module is for the stable ABI of 3.12. Only
# that version's headers are needed.
if(NOT FUSEC_PYTHON_312)
  execute_process(COMMAND pyenv prefix 3.12 OUTPUT_VARIABLE pyenv_prefix
                  OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_program(FUSEC_PYTHON_312 python3.12 HINTS ${pyenv_prefix}/bin DOC "For the bundle's module")
endif()
execute_process(
  COMMAND ${FUSEC_PYTHON_312} -c "import sysconfig; print(sysconfig.get_path('include'))"
  OUTPUT_VARIABLE Python_INCLUDE_DIRS OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(EXISTS ${Python_INCLUDE_DIRS}/Python.h)
  set(Python_VERSION 3.12)
  if(NOT TARGET Python::SABIModule)
    add_library(Python::SABIModule INTERFACE IMPORTED)
  endif()
  fusec_python_module(fusec_python_abi3 python-abi3)
  set_target_properties(fusec_python_abi3 PROPERTIES EXCLUDE_FROM_ALL ON EXPORT_COMPILE_COMMANDS OFF)
endif()
