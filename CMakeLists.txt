cmake_minimum_required(VERSION 3.21)
project(rekey VERSION 0.2.0 LANGUAGES C
        DESCRIPTION "Replaces sequential IDs in CSV exports with permanent random UUIDs")

option(BUILD_TESTING "Build the tests, which need cmocka" ON)
option(REKEY_WERROR "Treat warnings as errors" OFF)
set(REKEY_SANITIZE "" CACHE STRING "What to pass to -fsanitize=")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64 REKEY_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wmissing-prototypes -Wvla
                    $<$<BOOL:${REKEY_WERROR}>:-Werror>)
if(REKEY_SANITIZE)
  add_compile_options(-fsanitize=${REKEY_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${REKEY_SANITIZE})
endif()

include(scripts/cmake/hardening.cmake)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET
                  expat jansson>=2.14 libcrypto>=3.0 libcurl>=7.87 libisal libpcre2-8 libxxhash
                  libzstd popt yaml-0.1 zlib)
pkg_check_modules(ARCHIVE REQUIRED libarchive) # not linked: see src/io/codecs/libarchive.h
find_library(CSV_LIBRARY csv REQUIRED)
find_library(UNISTRING_LIBRARY unistring REQUIRED)

# Everything but the entry points, for the program, the shared library and the tests to draw on.
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/*.c)
list(FILTER core_sources EXCLUDE REGEX "/main\\.c$|/src/api/")
add_library(core STATIC ${core_sources})
target_include_directories(core PUBLIC include src PRIVATE ${ARCHIVE_INCLUDE_DIRS})
target_link_libraries(core PUBLIC PkgConfig::LIBRARIES ${CSV_LIBRARY} ${UNISTRING_LIBRARY}
                                  Threads::Threads m ${CMAKE_DL_LIBS})

add_executable(program src/cli/main.c)
set_target_properties(program PROPERTIES OUTPUT_NAME rekey)
target_link_libraries(program PRIVATE core)

add_library(rekey SHARED src/api/library.c)
set_target_properties(rekey PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
target_include_directories(rekey INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(rekey PRIVATE core)
# GCC exports a function that it has compiled twice, whatever its visibility.
target_link_options(rekey PRIVATE LINKER:--exclude-libs,ALL)

add_executable(benchmark_library EXCLUDE_FROM_ALL scripts/benchmark/library.c)
target_link_libraries(benchmark_library PRIVATE rekey Threads::Threads)

include(scripts/cmake/page_style.cmake)
include(scripts/cmake/packaging.cmake)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
