cmake_minimum_required(VERSION 4.4)
project(embed LANGUAGES CXX)

find_package(askwhen 0.1 REQUIRED)

add_executable(embed main.cpp)
target_compile_features(embed PRIVATE cxx_std_23)
target_link_libraries(embed PRIVATE askwhen::askwhen)

add_executable(custom_rule custom_rule.cpp)
target_link_libraries(custom_rule PRIVATE askwhen::askwhen)
