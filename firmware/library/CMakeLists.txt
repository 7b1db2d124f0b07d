# The bearing monitor as a static library for a Cortex-M4, with no board code.
# In your project: add_subdirectory(THIS_FOLDER), then target_link_libraries(YOUR_TARGET tinybearing).
cmake_minimum_required(VERSION 3.20)
enable_language(C ASM)
include("${CMAKE_CURRENT_LIST_DIR}/sources.cmake")

add_library(tinybearing STATIC ${TINYBEARING_SOURCES})
target_include_directories(tinybearing PUBLIC src)
target_compile_features(tinybearing PUBLIC c_std_11)
# Optimised in debug builds too, so that the cycle counts in report.json hold.
target_compile_options(tinybearing PRIVATE -O2 -ffunction-sections -fdata-sections)

# The library that the network's kernels call, where its engine has one.
include("${CMAKE_CURRENT_LIST_DIR}/src/tb_network.cmake")
target_sources(tinybearing PRIVATE ${TB_NETWORK_LIBRARY_SOURCES})
target_include_directories(tinybearing SYSTEM PRIVATE ${TB_NETWORK_LIBRARY_INCLUDE_DIRS})
