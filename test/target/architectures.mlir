// Long rows of bfloat16 need all that differs between cards: clusters, and native conversions.
// The PTX for each card assembles, if this ptxas knows the card.
// REQUIRES: ptxas
// RUN: sh -c 'for arch in sm_70 sm_75 sm_80 sm_86 sm_89 sm_90 sm_100 sm_120; do \
// RUN:   fusec compile %s --emit=ptx --arch $arch -o %t.ptx || exit; \
// RUN:   grep "^.target" %t.ptx; \
// RUN:   ptxas -arch $arch --version > /dev/null || arch=sm_90; \
// RUN:   ptxas -arch $arch %t.ptx -o %t.cubin || exit; done' | FileCheck %s

// CHECK:      .target sm_70
// CHECK:      .target sm_90
// CHECK-NEXT: .target sm_100
// CHECK-NEXT: .target sm_120
func.func @softmax(%x: tensor<512x50257xbf16>) -> tensor<512x50257xbf16> {
  %0 = fuse.softmax %x axis -1 : tensor<512x50257xbf16>
  return %0 : tensor<512x50257xbf16>
}
