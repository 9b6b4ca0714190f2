// The values of IEEE 754's half precision, rounded to nearest, ties to even.
//
// A code moved to the bits of a float32 is its value times 2^-112, so a shift, a mask and a product
// widen it exactly. For a subnormal code that product is a hundred times slower on Intel's
// processors. So the codes hold the values times a power of two, up to 2^10, which makes all of
// them normal if the tensor's largest magnitude is below 64.
#include <algorithm>

#include "core/parallel.h"
#include "linalg/formats/formats.h"
#include "linalg/formats/loops.h"

namespace wasmgrad::formats {
namespace {

// From here on, a magnitude rounds to infinity.
constexpr float kLimit = 65520;
constexpr float kMinNormal = 0x1p-14F;
constexpr int kMantissaBits = 10;
// A float32 has this many more bits of mantissa, and of exponent.
constexpr int kExtraMantissaBits = 13;
constexpr int kExtraExponentBits = 3;
constexpr int kExponentMask = 0x7f800000;

class Reader {
 public:
  using Code = int16_t;
  static constexpr bool kIsScaled = false;

  explicit Reader(const Compact& matrix)
      : codes_(reinterpret_cast<const Code*>(matrix.data())),
        width_(matrix.width),
        unit_(matrix.unit) {}

  static uint64_t bytes(int rows, int width) { return uint64_t{sizeof(Code)} * rows * width; }

  const Code* codes(int row) const { return codes_ + row * width_; }
  Octet decode(const Code* codes) const {
    const auto x = load<HalfVec>(codes);
    return {value_of(first_as_upper(x)), value_of(last_as_upper(x))};
  }

 private:
  Vec value_of(IVec upper) const {
    // The shift copies the sign into the exponent's first bits.
    return from_bits((upper >> kExtraExponentBits) & ~0x70000000) * unit_;
  }

  const Code* codes_;
  int width_;
  Vec unit_;
};

// Adding a power of two whose last place is that of the float16 rounds the magnitude there.
Vec rounded(Vec magnitude) {
  const Vec power = from_bits(bits_of(at_least(magnitude, kMinNormal)) & kExponentMask);
  const Vec large = power * (1 << kExtraMantissaBits);
  return magnitude + large - large;
}

void encode(Compact& matrix, const float* values, const float* lows, const float* highs) {
  const float largest = std::max(-*std::min_element(lows, lows + matrix.width),
                                 *std::max_element(highs, highs + matrix.width));
  float gain = 1 << kMantissaBits;
  while (largest * gain >= kLimit) gain /= 2;
  matrix.unit = 0x1p112F / gain;
  const int size = matrix.rows * matrix.width;
  auto* codes = reinterpret_cast<Reader::Code*>(matrix.data());
  parallel_for(ceil_div(size, kLanes), 8, [&](int begin, int end) {
    const float to_code = gain * 0x1p-112F;
#pragma nounroll
    for (int i = begin * kLanes; i < end * kLanes; i += kLanes) {
      const Vec x = load(values + i);
      const IVec magnitude = bits_of(rounded(abs(x)) * to_code) >> kExtraMantissaBits;
      store_narrowed(codes + i, magnitude | (bits_of(x) >> 16 & ~0x7fff), size - i);
    }
  });
}

}  // namespace

const Format float16 = {.name = "float16",
                        .limit = kLimit,
                        .bytes = Reader::bytes,
                        .encode = encode,
                        .widen = widen<Reader>,
                        .add_product = add_product<Reader>,
                        .add_transposed_product = add_transposed_product<Reader>};

}  // namespace wasmgrad::formats
