find_package(GTest REQUIRED)

add_executable(fusec_mpi_tests mpi_test.cpp)
target_link_libraries(fusec_mpi_tests PRIVATE fusec_test_support fusec::mpi)
target_compile_options(fusec_mpi_tests PRIVATE -O0)

# It starts the jobs that run all else here.
add_test(NAME mpi COMMAND ${FUSEC_PYTHON_EXECUTABLE} -m pytest -q
                          ${CMAKE_CURRENT_SOURCE_DIR}/test_jobs.py)
set_property(TEST mpi PROPERTY ENVIRONMENT
             FUSEC_DEVICE=cpu FUSEC_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache
             PYTHONPATH=${PROJECT_BINARY_DIR}/python)
set_property(TEST mpi PROPERTY ENVIRONMENT_MODIFICATION
             PATH=path_list_prepend:${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
