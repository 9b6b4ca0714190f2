#pragma once

// JavaScript's performance.now.
extern "C" [[clang::import_module("clock"), clang::import_name("now_ms")]] double now_ms();
