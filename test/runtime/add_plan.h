// A plan of one launch, which runs on any card.
#pragma once

#include "runtime/core/plan.h"

namespace fusec::test {

/// Adds a scalar to each of 64 ints in place, by way of the far end of 64 KiB of shared memory.
inline constexpr const char *kAddPtx = R"(.version 7.0
.target sm_70
.address_size 64
.extern .shared .align 16 .b8 scratch[];
.visible .entry add(.param .u32 amount, .param .u64 data) {
  .reg .b32 %r<5>;
  .reg .b64 %rd<4>;
  ld.param.u32 %r0, [amount];
  ld.param.u64 %rd0, [data];
  mov.u32 %r1, %tid.x;
  mul.wide.u32 %rd1, %r1, 4;
  add.u64 %rd2, %rd0, %rd1;
  mov.u64 %rd3, scratch;
  add.u64 %rd3, %rd3, %rd1;
  ld.u32 %r2, [%rd2];
  st.volatile.shared.u32 [%rd3+65280], %r2;
  ld.volatile.shared.u32 %r3, [%rd3+65280];
  add.u32 %r4, %r3, %r0;
  st.u32 [%rd2], %r4;
  ret;
}
)";

inline rt::Plan addPlan(const std::string &ptx = kAddPtx) {
  const rt::Pointer data{{rt::Space::Argument, 0, 0, 256}, 0, true};
  return {.name = "main",
          .arch = 70,
          .parameters = {{DType::Int32, {64}, {1}}, {.dtype = DType::Int32, .scalar = true}},
          .results = {{DType::Int32, {64}, 0}},
          .kernels = {std::make_shared<rt::Kernel>(rt::Kernel{"add", ptx, ptx})},
          .steps = {{rt::Launch{0, {1, 1, 1}, {64, 1, 1}, 65536, {rt::ScalarArgument{1}, data}}}}};
}

} // namespace fusec::test
