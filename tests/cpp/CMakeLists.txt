add_subdirectory(${WASMGRAD_SOURCES}/catch2 catch2 SYSTEM)
set_target_properties(Catch2 PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 64)
target_compile_options(Catch2 PRIVATE -w -O0 -fno-sanitize=all)
target_compile_definitions(Catch2 PUBLIC CATCH_CONFIG_NO_POSIX_SIGNALS)

file(GLOB tests CONFIGURE_DEPENDS *_test.cc)
add_executable(unit_tests ${tests})
set_target_properties(unit_tests PROPERTIES SUFFIX .cjs)
target_link_libraries(unit_tests PRIVATE kernels pthreadpool_serial Catch2::Catch2WithMain)
target_compile_options(unit_tests PRIVATE -O1)
# With assertions, Emscripten would first compile debug copies of its C and C++ libraries.
target_link_options(unit_tests PRIVATE -sASSERTIONS=0 -sEXIT_RUNTIME -sENVIRONMENT=node -sSTACK_SIZE=1MB)
