# What a library needs to include the runtime's internal headers.
add_library(fusec_runtime_headers INTERFACE)
target_compile_definitions(fusec_runtime_headers INTERFACE FMT_HEADER_ONLY)
target_include_directories(fusec_runtime_headers SYSTEM INTERFACE ${FUSEC_FMT_INCLUDE})
