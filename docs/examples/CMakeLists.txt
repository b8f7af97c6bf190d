add_executable(fusec_tour tour.cpp)
target_link_libraries(fusec_tour PRIVATE fusec::fusec)

add_executable(fusec_gray_scott gray_scott.cpp)
target_link_libraries(fusec_gray_scott PRIVATE fusec::fusec z)
if(TARGET fusec::mpi)
  add_executable(fusec_gray_scott_mpi gray_scott.cpp)
  target_compile_definitions(fusec_gray_scott_mpi PRIVATE WITH_MPI)
  target_link_libraries(fusec_gray_scott_mpi PRIVATE fusec::fusec fusec::mpi z)
endif()

add_executable(fusec_deploy deploy.cpp)
target_link_libraries(fusec_deploy PRIVATE fusec::runtime)
add_executable(fusec_deploy_c deploy.c)
target_link_libraries(fusec_deploy_c PRIVATE fusec::runtime)

add_library(fusec_kernel_examples OBJECT
  kernels/bitonic_sort.cpp kernels/convolution.cpp kernels/diffusion.cpp kernels/floyd_warshall.cpp
  kernels/histogram.cpp kernels/matmul.cpp kernels/prefix_sum.cpp kernels/spectral_element.cpp)
target_link_libraries(fusec_kernel_examples PUBLIC fusec::fusec)
set_target_properties(fusec_kernel_examples PROPERTIES OPTIMIZE_DEPENDENCIES ON)
add_executable(fusec_kernels kernels/main.cpp)
add_executable(fusec_kernel_race ${PROJECT_SOURCE_DIR}/tools/bench/kernel_race.cpp)
foreach(program fusec_kernels fusec_kernel_race)
  target_link_libraries(${program} PRIVATE fusec_kernel_examples)
endforeach()
foreach(device cpu sim)
  add_test(NAME kernels.${device} COMMAND fusec_kernels)
  set_property(TEST kernels.${device} PROPERTY ENVIRONMENT
               FUSEC_DEVICE=${device} FUSEC_FALLBACK=0 FUSEC_CACHE_DIR=off)
endforeach()
