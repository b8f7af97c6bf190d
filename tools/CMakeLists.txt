find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_executable(fusec_cli
  fusec/call.cpp
  fusec/comparison.cpp
  fusec/inputs.cpp
  fusec/machine_commands.cpp
  fusec/main.cpp
  fusec/program_commands.cpp
  fusec/subject.cpp)
set_target_properties(fusec_cli PROPERTIES OUTPUT_NAME fusec)
target_compile_definitions(fusec_cli PRIVATE FUSEC_VERSION="${PROJECT_VERSION}")
target_link_libraries(fusec_cli PRIVATE fusec::fusec CLI11::CLI11 nlohmann_json::nlohmann_json)

add_executable(fusec-opt fusec-opt/main.cpp)
target_link_libraries(fusec-opt PRIVATE fusec_pipeline fusec_mlir fusec_runtime)

add_executable(fusec_launch_cost bench/launch_cost.cpp)
target_include_directories(fusec_launch_cost SYSTEM PRIVATE ${FUSEC_CUDA_ROOT}/include)
target_link_libraries(fusec_launch_cost PRIVATE fusec::fusec)
