pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# Each unit/test_*.c is a program of its own.
file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
foreach(source IN LISTS unit_tests)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE core PkgConfig::CMOCKA)
  add_test(NAME ${name} COMMAND ${name})
endforeach()
target_link_libraries(test_library PRIVATE rekey)

pkg_check_modules(UUID REQUIRED IMPORTED_TARGET uuid)
target_link_libraries(test_uuid PRIVATE PkgConfig::UUID)

# These write stores of format 1 through LMDB itself.
pkg_check_modules(LMDB REQUIRED IMPORTED_TARGET lmdb)
target_link_libraries(test_folder PRIVATE PkgConfig::LMDB)
target_link_libraries(test_harms PRIVATE PkgConfig::LMDB)

# For pytest to preload. They run before a sanitizer is ready, so they have none.
foreach(name IN ITEMS shim surroundings)
  add_library(fault_${name} MODULE faults/${name}.c)
  target_compile_options(fault_${name} PRIVATE -fno-sanitize=all)
  target_link_options(fault_${name} PRIVATE -fno-sanitize=all)
endforeach()
add_executable(caller faults/caller.c)
target_link_libraries(caller PRIVATE rekey)

# Each fuzz target replays its corpus, unless the build is for libFuzzer (see scripts/stress).
add_custom_target(fuzz_targets)
file(GLOB corpora CONFIGURE_DEPENDS fuzz/corpus/*)
foreach(folder IN LISTS corpora)
  cmake_path(GET folder STEM name)
  add_executable(fuzz_${name} fuzz/${name}.c)
  add_dependencies(fuzz_targets fuzz_${name})
  target_link_libraries(fuzz_${name} PRIVATE core)
  if(REKEY_SANITIZE MATCHES fuzzer)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    target_sources(fuzz_${name} PRIVATE fuzz/replay.c)
    file(GLOB corpus CONFIGURE_DEPENDS ${folder}/*)
    add_test(NAME fuzz_${name} COMMAND fuzz_${name} ${corpus})
  endif()
endforeach()
