# The whole firmware, from a folder that `tinybearing export` wrote. docs/hardware.md shows the command.
cmake_minimum_required(VERSION 3.20)
set(CMAKE_TOOLCHAIN_FILE "${CMAKE_CURRENT_SOURCE_DIR}/arm-gcc.cmake" CACHE FILEPATH "")
project(tinybearing_firmware C ASM)

set(EXPORT_DIR "" CACHE PATH "The folder that `tinybearing export` wrote")
set(CMSIS_CORE_DIR "" CACHE PATH "The folder that holds core_cm4.h")

function(require variable file)
    if(NOT EXISTS "${${variable}}/${file}")
        message(FATAL_ERROR "Pass -D${variable}=FOLDER, a folder that holds ${file}")
    endif()
endfunction()

require(EXPORT_DIR tb_network.cmake)
require(EXPORT_DIR board/name.txt)
require(CMSIS_CORE_DIR core_cm4.h)

# An export is for one board, and only that board's folder is built.
file(STRINGS "${EXPORT_DIR}/board/name.txt" board)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${EXPORT_DIR}/board/name.txt")

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
add_compile_options(-ffunction-sections -fdata-sections)

# A bracket in a folder's name would otherwise be read as a pattern.
function(find_files result folder)
    string(REGEX REPLACE "([][*?])" "[\\1]" plain_folder "${folder}")
    list(TRANSFORM ARGN PREPEND "${plain_folder}/")
    file(GLOB found CONFIGURE_DEPENDS ${ARGN})
    set(${result} ${found} PARENT_SCOPE)
endfunction()

find_files(shared_sources "${CMAKE_CURRENT_SOURCE_DIR}"
           core/*.[ch] core/*/*.[chS] drivers/*.[ch] stm32f4/*.[ch] stm32f4/*.ld)
find_files(board_sources "${CMAKE_CURRENT_SOURCE_DIR}/boards/${board}" *.[ch])
find_files(generated_sources "${EXPORT_DIR}" tb_*.[chS] board/tb_*.[ch] board/memory.ld)
set(sources ${shared_sources} ${board_sources} ${generated_sources})
add_executable(firmware ${sources})
set_target_properties(firmware PROPERTIES SUFFIX .elf)
target_include_directories(firmware PRIVATE . core "${EXPORT_DIR}" "${EXPORT_DIR}/board")
target_include_directories(firmware SYSTEM PRIVATE "${CMSIS_CORE_DIR}")
# A newer compiler's new warning must not stop a build. The tests pass -DCMAKE_COMPILE_WARNING_AS_ERROR=ON.
target_compile_options(firmware PRIVATE -O2 -g -Wall -Wextra)
target_link_libraries(firmware PRIVATE m)

set(memory_script "${EXPORT_DIR}/board/memory.ld")
set(sections_script "${CMAKE_CURRENT_SOURCE_DIR}/stm32f4/sections.ld")
set_target_properties(firmware PROPERTIES LINK_DEPENDS "${memory_script};${sections_script}")
target_link_options(firmware PRIVATE "-T${memory_script}" "-T${sections_script}")
target_link_options(firmware PRIVATE -nostartfiles -Wl,--gc-sections -Wl,-Map=firmware.map)

# The build's identity, in the greeting, is a hash of everything that went into it.
set(identity "${CMAKE_C_COMPILER_VERSION}")
foreach(source IN LISTS sources)
    file(SHA256 "${source}" digest)
    string(SHA256 identity "${identity}${digest}")
endforeach()
string(SUBSTRING "${identity}" 0 8 identity)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sources})
set_source_files_properties(core/app/counters.c PROPERTIES COMPILE_DEFINITIONS TB_BUILD_ID=0x${identity}u)

# The library that the network's kernels call, where its engine has one. The compiler's built-ins stay on:
# -ffreestanding or -fno-builtin would make CMSIS-NN three times slower.
include("${EXPORT_DIR}/tb_network.cmake")
if(TB_NETWORK_LIBRARY_SOURCES)
    add_library(kernel_library STATIC ${TB_NETWORK_LIBRARY_SOURCES})
    target_include_directories(kernel_library SYSTEM PUBLIC ${TB_NETWORK_LIBRARY_INCLUDE_DIRS} "${CMSIS_CORE_DIR}")
    target_compile_options(kernel_library PRIVATE -O3)
    target_link_libraries(firmware PRIVATE kernel_library)
endif()

add_custom_command(
    TARGET firmware POST_BUILD
    COMMAND "${CMAKE_OBJCOPY}" -O binary firmware.elf firmware.bin
    COMMAND "${CMAKE_OBJCOPY}" -O ihex firmware.elf firmware.hex
    BYPRODUCTS firmware.bin firmware.hex
    VERBATIM)
