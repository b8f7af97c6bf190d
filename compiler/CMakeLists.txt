foreach(part analysis simplify fusion memory schedule target reference pipeline api)
  add_subdirectory(${part})
endforeach()
