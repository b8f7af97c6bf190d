# What a library needs to include the runtime's internal headers.
add_library(fusec_runtime_headers INTERFACE)
target_compile_definitions(fusec_runtime_headers INTERFACE FMT_HEADER_ONLY)
target_include_directories(fusec_runtime_headers SYSTEM INTERFACE
  ${FUSEC_FMT_INCLUDE} ${FUSEC_BOOST_INCLUDE})

add_library(fusec_runtime SHARED
  c_api.cpp cache/folder.cpp cache/kernel_cache.cpp
  core/diagnostics.cpp core/hash.cpp core/scalar.cpp core/settings.cpp
  core/shapes.cpp core/target.cpp core/tensor_maps.cpp cuda/assembler.cpp cuda/blas_library.cpp
  cuda/blas_product.cpp cuda/captures.cpp cuda/card.cpp cuda/context.cpp cuda/cuda_backend.cpp
  cuda/driver.cpp cuda/graph_nodes.cpp cuda/kernel_parameters.cpp cuda/libraries.cpp cuda/replay.cpp cuda/streams.cpp
  debug/debugger.cpp debug/nvtx.cpp debug/scopes.cpp
  explain/dataflow.cpp explain/drawing.cpp explain/observe.cpp explain/text.cpp
  device/device.cpp device/faults.cpp device/launcher.cpp device/memory.cpp device/pool.cpp
  host/cpu.cpp host/fibers.cpp host/gemm.cpp
  host/host_backend.cpp host/print.cpp host/sim.cpp host/sim_cluster.cpp host/sim_faults.cpp
  host/sim_mbarriers.cpp host/sim_memory.cpp host/sim_tile_copies.cpp host/thread_pool.cpp
  io/files.cpp io/npy.cpp program/describe.cpp program/executable.cpp program/program.cpp
  program/program_file.cpp program/run.cpp program/validate.cpp)
add_library(fusec::runtime ALIAS fusec_runtime)
set_target_properties(fusec_runtime PROPERTIES EXPORT_NAME runtime)
target_include_directories(fusec_runtime
  INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_include_directories(fusec_runtime SYSTEM PRIVATE
  ${FUSEC_CUDA_ROOT}/include ${FUSEC_SPDLOG_INCLUDE} ${FUSEC_XXHASH_INCLUDE})
target_compile_features(fusec_runtime PUBLIC cxx_std_20)
target_compile_definitions(fusec_runtime PRIVATE SPDLOG_FMT_EXTERNAL=1)
target_link_libraries(fusec_runtime
  PUBLIC $<BUILD_INTERFACE:fusec_runtime_headers>
  PRIVATE ${FUSEC_BOOST_CONTEXT} Threads::Threads ${CMAKE_DL_LIBS})
# The threads of `cpu` run its code until the process ends.
target_link_options(fusec_runtime PRIVATE LINKER:-z,nodelete)
fusec_shared_library(fusec_runtime)

# The only library that needs MPI.
if(MPI_C_FOUND)
  add_library(fusec_mpi SHARED mpi/job.cpp mpi/staging.cpp mpi/transport.cpp)
  add_library(fusec::mpi ALIAS fusec_mpi)
  set_target_properties(fusec_mpi PROPERTIES EXPORT_NAME mpi)
  target_compile_definitions(fusec_mpi PUBLIC OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  target_link_libraries(fusec_mpi PUBLIC fusec_runtime MPI::MPI_C PRIVATE ${CMAKE_DL_LIBS})
  # MPI calls back into it when it is finalized.
  target_link_options(fusec_mpi PRIVATE LINKER:-z,nodelete)
  fusec_shared_library(fusec_mpi)
endif()

# These need zlib, which a program that only runs Programs should not, so they go in libfusec.
if(FUSEC_COMPILER)
  find_package(nlohmann_json REQUIRED)
  find_package(ZLIB REQUIRED)
  add_library(fusec_archives OBJECT io/archives.cpp io/npz.cpp io/safetensors.cpp)
  target_link_libraries(fusec_archives PRIVATE fusec_runtime nlohmann_json::nlohmann_json ZLIB::ZLIB)
  set_target_properties(fusec_archives PROPERTIES OPTIMIZE_DEPENDENCIES ON)
endif()
