// The name that a function has in the source, as a string constant.
//
//   name_of<functor::Relu::gradient>()   // "Relu::gradient"
//   name_of<functor::Relu::value>()      // "Relu"
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace wasmgrad {
namespace name_detail {

// The compiler describes this function as "... [kFunction = &wasmgrad::functor::Relu::value]". For
// a member of a template, such as Wrapper<&Relu::gradient>::run, the innermost name is taken.
template <auto kFunction>
consteval std::string_view find_name() {
  std::string_view name = __PRETTY_FUNCTION__;
  name.remove_prefix(name.rfind('&') + 1);
  for (const std::string_view scope : {"wasmgrad::", "functor::", "(anonymous namespace)::"}) {
    if (name.starts_with(scope)) name.remove_prefix(scope.size());
  }
  return name.substr(0, std::min(name.find_first_of(">]"), name.find("::value]")));
}

// A copy, so that the binary holds the name alone and not the whole description.
template <auto kFunction>
inline constexpr auto kText = [] {
  std::array<char, find_name<kFunction>().size() + 1> text{};
  std::ranges::copy(find_name<kFunction>(), text.begin());
  return text;
}();

}  // namespace name_detail

template <auto kFunction>
constexpr const char* name_of() {
  return name_detail::kText<kFunction>.data();
}

}  // namespace wasmgrad
