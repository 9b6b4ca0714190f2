// FFT and IFFT along the last axis, in O(n log n) at any length.
#include <algorithm>
#include <bit>
#include <cstdint>

#include "core/kernel.h"
#include "core/parallel.h"
#include "kernels/spectral/smooth_fft.h"

namespace wasmgrad {
namespace {

// Calls body(index, work) for `count` transforms of about this length, each with scratch memory.
void for_each_transform(int count, int length, int64_t work_size,
                        FunctionRef<void(int, ComplexVec*)> body) {
  // A single transform runs on the calling thread, and needs scratch memory only there.
  const Scratch<ComplexVec> work(work_size * (count > 1 ? thread_count() : 1));
  constexpr int kSetupCycles = 50;
  const int64_t cycles =
      int64_t{length} * std::bit_width(static_cast<unsigned>(length)) + kSetupCycles;
  parallel_for(count, cycles, [&](int begin, int end, int thread) {
    for (int index = begin; index < end; ++index) body(index, work.data() + work_size * thread);
  });
}

void transform_smooth(Complex* target, const Complex* source, int rows, int length, bool inverse) {
  const SmoothFft fft(length);
  const int group = fft.rows_at_once();
  for_each_transform(ceil_div(rows, group), length, fft.work_size(), [&](int i, ComplexVec* work) {
    const int first = i * group;
    fft.run(target + first * length, source + first * length, std::min(group, rows - first),
            inverse, work);
  });
}

// target = source * factors * scale. The count must be at least 4, and a multiple of 4 if the
// target is the source.
void multiply(Complex* target, const Complex* source, const Complex* factors, int count,
              float scale) {
  for (int next = 0; next < count; next += kLanes) {
    const int k = std::min(next, count - kLanes);
    store(target + k, load<ComplexVec>(source + k) * load<ComplexVec>(factors + k) * scale);
  }
}

// Bluestein's algorithm. With the chirp c[k] = exp(-pi i k^2 / n), and jk = (j^2 + k^2 -
// (k-j)^2)/2, the transform is c * convolution(c * x, conj(c)), and a convolution may be padded to
// any length.
void transform_by_chirp(Complex* target, const Complex* source, int rows, int length,
                        bool inverse) {
  const int padded = SmoothFft::fast_length(2 * int64_t{length} - 1);
  const SmoothFft fft(padded);
  const Scratch<Complex> chirp(length);
  const Scratch<Complex> filter(padded);
  {
    const Scratch<Complex> roots = roots_of_unity(2 * length);
    std::fill_n(filter.data(), padded, Complex{});
    for (int k = 0; k < length; ++k) {
      const Complex root = roots[int64_t{k} * k % (2 * length)];
      const Complex conjugate{root.re, -root.im};
      chirp[k] = inverse ? conjugate : root;
      filter[k] = filter[k > 0 ? padded - k : 0] = inverse ? root : conjugate;
    }
    fft.run(filter.data(), filter.data(), 1, false, Scratch<ComplexVec>(fft.work_size()).data());
  }

  const float scale = inverse ? 1 / static_cast<float>(length) : 1;
  const int64_t work_size = fft.work_size() + padded / kLanes;
  for_each_transform(rows, padded, work_size, [&](int row, ComplexVec* work) {
    auto* signal = reinterpret_cast<Complex*>(work + fft.work_size());
    multiply(signal, source + row * length, chirp.data(), length, 1);
    std::fill(signal + length, signal + padded, Complex{});
    fft.run(signal, signal, 1, false, work);
    multiply(signal, signal, filter.data(), padded, 1);
    fft.run(signal, signal, 1, true, work);
    multiply(target + row * length, signal, chirp.data(), length, scale);
  });
}

template <bool kInverse>
Tensor transform(const Call& call) {
  const Tensor& x = call.input(0);
  require(x.rank() > 0, "input must have an axis to transform, but is a scalar");
  const int length = x.dim(-1);
  if (x.size() == 0 || length == 1) return x;
  Tensor y = Tensor::uninitialized(x.dtype(), x.shape());
  (SmoothFft::supports(length) ? transform_smooth : transform_by_chirp)(
      y.mutable_data<Complex>(), x.data<Complex>(), x.size() / length, length, kInverse);
  return y;
}

constexpr Kernel kKernels[] = {
    {"FFT", {{"input", kComplex}}, {}, transform<false>},
    {"IFFT", {{"input", kComplex}}, {}, transform<true>},
};
const Registration registration(kKernels);

}  // namespace
}  // namespace wasmgrad
