# find_package(fusec) gives fusec::fusec and fusec::runtime. COMPONENTS mpi adds fusec::mpi.
include(CMakeFindDependencyMacro)
include(${CMAKE_CURRENT_LIST_DIR}/fusec-targets.cmake)

if(mpi IN_LIST fusec_FIND_COMPONENTS AND EXISTS ${CMAKE_CURRENT_LIST_DIR}/fusec-mpi-targets.cmake)
  # fusec calls MPI's C interface.
  enable_language(C)
  find_dependency(MPI COMPONENTS C)
  include(${CMAKE_CURRENT_LIST_DIR}/fusec-mpi-targets.cmake)
endif()

foreach(component ${fusec_FIND_COMPONENTS})
  if(TARGET fusec::${component})
    set(fusec_${component}_FOUND TRUE)
  elseif(fusec_FIND_REQUIRED_${component})
    set(fusec_FOUND FALSE)
    set(fusec_NOT_FOUND_MESSAGE "this fusec was built without fusec::${component}")
  endif()
endforeach()
