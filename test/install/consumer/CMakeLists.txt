# An application outside fusec's tree. The test puts the examples beside this file.
cmake_minimum_required(VERSION 3.20)
project(consumer LANGUAGES C CXX)

find_package(fusec 0.1 REQUIRED OPTIONAL_COMPONENTS mpi)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -Werror)

add_executable(tour tour.cpp)
target_link_libraries(tour PRIVATE fusec::fusec)
add_executable(deploy deploy.c)
target_link_libraries(deploy PRIVATE fusec::runtime)
if(fusec_mpi_FOUND)
  add_executable(gray_scott gray_scott.cpp)
  target_compile_definitions(gray_scott PRIVATE WITH_MPI)
  target_link_libraries(gray_scott PRIVATE fusec::fusec fusec::mpi z)
endif()
