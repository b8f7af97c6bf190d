foreach(part analysis simplify fusion memory schedule target reference pipeline partition api)
  add_subdirectory(${part})
endforeach()
