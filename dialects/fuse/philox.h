// Philox 4x32-10, of Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3"
// (2011). It is written once, over any type of word, for the interpreter and for kernels.
#pragma once

#include <array>
#include <cstdint>

namespace fusec::fuse {

/// `on` has `add(word, constant)`, `mix(word, word, word)`, which is their exclusive or, and
/// `multiply(word, constant)`, which gives the high word and the low word of the product.
template <class Word, class Arithmetic>
std::array<Word, 4> philox(std::array<Word, 4> counter, std::array<Word, 2> key, Arithmetic on) {
  for (int round = 0; round < 10; ++round) {
    auto [high0, low0] = on.multiply(counter[0], 0xD2511F53);
    auto [high2, low2] = on.multiply(counter[2], 0xCD9E8D57);
    counter = {on.mix(high2, counter[1], key[0]), low2, on.mix(high0, counter[3], key[1]), low0};
    key = {on.add(key[0], 0x9E3779B9), on.add(key[1], 0xBB67AE85)};
  }
  return counter;
}

inline std::array<uint32_t, 4> philox(uint64_t block, uint64_t draw, uint64_t seed) {
  struct OnHost {
    static uint32_t add(uint32_t a, uint32_t b) { return a + b; }
    static uint32_t mix(uint32_t a, uint32_t b, uint32_t c) { return a ^ b ^ c; }
    static std::array<uint32_t, 2> multiply(uint64_t a, uint32_t b) {
      return {static_cast<uint32_t>(a * b >> 32), static_cast<uint32_t>(a * b)};
    }
  };
  auto low = [](uint64_t x) { return static_cast<uint32_t>(x); };
  return philox<uint32_t>({low(block), low(block >> 32), low(draw), low(draw >> 32)},
                          {low(seed), low(seed >> 32)}, OnHost());
}

} // namespace fusec::fuse
