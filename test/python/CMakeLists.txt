foreach(device cpu sim)
  add_test(NAME python.${device}
           COMMAND ${FUSEC_PYTHON_EXECUTABLE} -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR})
  set_property(TEST python.${device} PROPERTY ENVIRONMENT
               FUSEC_DEVICE=${device} FUSEC_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache
               PYTHONPATH=${PROJECT_BINARY_DIR}/python CUDA_HOME=${FUSEC_CUDA_ROOT})
endforeach()
