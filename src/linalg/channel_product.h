// The depthwise counterpart of the GEMM. Each element of its matrices is a run of channels, and
// runs are multiplied channel by channel. With the im2col matrix as A it is a depthwise convolution
// of any geometry, and with its transpose the filter's gradient.
#pragma once

#include "linalg/epilogue.h"
#include "linalg/matrix.h"

namespace wasmgrad {

// C[i] = rectify(bias + the sum over k of A(i, k) B[k] + addend). A is indexed, B is depth x
// channels and C is rows x channels. None is empty.
struct ChannelProduct {
  int rows;
  int channels;
  int depth;
  Matrix a;
  const float* b;
  float* c;
  Epilogue epilogue;
};

// Threads share the rows.
void multiply_channels(const ChannelProduct& product);

// For few rows and a long depth, which threads share. It takes no epilogue.
void multiply_channels_in_slices(const ChannelProduct& product);

}  // namespace wasmgrad
