// The functions with which the glue compiles and replays a trace. js/jit/program.ts is their
// other half.
//
// The request begins with the passes to skip: their count, and each name's length and characters.
// Records follow. Values are numbered in the order in which the records define them.
//   input     dtype, size
//   constant  dtype, size, buffer
//   call      kernel, input count; per input: value (-1 if absent), shape
//             the attributes; output count; per output: dtype, shape
//   output    value
#include <emscripten/em_macros.h>

#include <algorithm>
#include <cstring>
#include <string>
#include <utility>

#include "graph/print.h"
#include "graph/replay/program.h"
#include "message.h"

namespace wasmgrad::graph {
namespace {

Passes read_passes(RequestReader& reader) {
  Passes passes = kAllPasses;
  for (uint32_t count = reader.next(); count > 0; --count) {
    std::string name(reader.next(), ' ');
    for (char& c : name) c = static_cast<char>(reader.next());
    passes &= ~pass_named(name);
  }
  return passes;
}

Node read_call(RequestReader& reader, Graph& graph) {
  const Kernel& kernel = *registered_kernels()[reader.next()];
  Operands inputs(reader.next());
  for (Operand& input : inputs) input = {reader.next_signed(), graph.intern(reader.shape())};
  const std::span<const Attribute> attributes = reader.attributes(kernel);
  Operands outputs(reader.next());
  for (Operand& output : outputs) {
    const DType dtype = reader.dtype();
    output = graph.add_value(dtype, reader.shape());
  }
  return graph.call(kernel, std::move(inputs), std::move(outputs), attributes);
}

void read_record(RequestReader& reader, Graph& graph) {
  const auto record = static_cast<Record>(reader.next());
  if (record == Record::kCall) return graph.nodes.push_back(read_call(reader, graph));
  if (record == Record::kOutput) return graph.outputs.push_back(reader.next_signed());
  const DType dtype = reader.dtype();
  const Shape shape{reader.next_signed()};
  if (record == Record::kInput) {
    graph.add_input(dtype, shape);
  } else {
    graph.add_constant(Tensor::as_stored(BufferRef::share(reader.buffer()), dtype, shape));
  }
}

}  // namespace

extern "C" {

EMSCRIPTEN_KEEPALIVE Program* compile_program(uint32_t words) {
  return guarded([&] {
    RequestReader reader;
    const Passes passes = read_passes(reader);
    Graph graph;
    while (reader.position() < request_words() + words) read_record(reader, graph);
    return new Program(std::move(graph), passes);
  });
}

EMSCRIPTEN_KEEPALIVE void destroy_program(Program* program) { delete program; }

// Two words per input: its buffer, and whether it is donated.
EMSCRIPTEN_KEEPALIVE Argument* program_arguments(Program* program) {
  return program->arguments().data();
}

// One word per output: its buffer.
EMSCRIPTEN_KEEPALIVE Buffer* const* replay_program(Program* program) {
  return guarded([&] {
    // Null would mean failure.
    static Buffer* const no_outputs = nullptr;
    const std::span<Buffer* const> results = program->replay();
    return results.empty() ? &no_outputs : results.data();
  });
}

// The id of the kernel in which the last replay failed.
EMSCRIPTEN_KEEPALIVE size_t running_kernel(const Program* program) {
  const std::span<const Kernel* const> kernels = registered_kernels();
  return std::ranges::find(kernels, program->running_kernel()) - kernels.begin();
}

// The text lies in the reply block.
EMSCRIPTEN_KEEPALIVE const void* print_program(const Program* program) {
  return guarded([&] {
    const std::string text = print(program->graph());
    return std::memcpy(reserve_reply(text.size() / sizeof(uint32_t) + 1), text.c_str(),
                       text.size() + 1);
  });
}

}  // extern "C"
}  // namespace wasmgrad::graph
