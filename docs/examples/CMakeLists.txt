add_executable(fusec_tour tour.cpp)
target_link_libraries(fusec_tour PRIVATE fusec::fusec)
