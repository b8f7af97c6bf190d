add_executable(fusec_tour tour.cpp)
target_link_libraries(fusec_tour PRIVATE fusec::fusec)

add_executable(fusec_gray_scott gray_scott.cpp)
target_link_libraries(fusec_gray_scott PRIVATE fusec::fusec z)

add_executable(fusec_deploy deploy.cpp)
target_link_libraries(fusec_deploy PRIVATE fusec::runtime)
