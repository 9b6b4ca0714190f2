// The one matcher of the passes. A pattern is a node with an input that another node makes for it
// alone, so that the two can become one:
//
//   matcher.rewrite(node, {"Abs", 0, "Neg"}, [](const Match& match) { ... });
//
// docs/adding-an-op.md has a whole pass.
#pragma once

#include <string_view>
#include <vector>

#include "core/function_ref.h"
#include "graph/graph.h"

namespace wasmgrad::graph {

// The names are those of Node::name. An empty one matches any node.
struct Pattern {
  std::string_view outer;
  // Which input of the outer node the inner one makes. If the outer node commutes, it is either.
  int input = 0;
  std::string_view inner;
};

struct Match {
  Node& outer;
  // Where the inner node's result really is among the outer node's inputs.
  int input;
  Node& inner;
};

class Matcher {
 public:
  explicit Matcher(Graph& graph);

  // Offers `replace` each way in which the node matches, until it returns true. It has then changed
  // the outer node to do the work of both, so the inner one is removed.
  bool rewrite(Node& node, const Pattern& pattern, FunctionRef<bool(const Match&)> replace) const;

  // The node that makes this operand and nothing else, if only one input reads it. Otherwise null.
  Node* sole_producer(Operand x) const;

 private:
  Graph& graph_;
  std::vector<int> producers_;
  std::vector<int> use_counts_;
};

}  // namespace wasmgrad::graph
