// RUN: fusec compile %s --emit=ptx --entry exact \
// RUN:   | FileCheck %s --check-prefix=EXACT --implicit-check-not='{{approx|ftz|fma\.|\.local}}'
// RUN: fusec compile %s --emit=ptx --entry rows | FileCheck %s --check-prefix=ROWS

// Accesses are of 16 bytes. Each operation names its rounding, which also keeps ptxas from
// contracting it with another.
// EXACT:     ld.global.nc.v4.b32
// EXACT-DAG: div.rn.f32
// EXACT-DAG: sqrt.rn.f32
// EXACT-DAG: mul.rn.f32
// EXACT-DAG: add.rn.f32
// EXACT:     st.global.v4.b32
func.func @exact(%x: tensor<4096xf32>, %y: tensor<4096xf32>)
    -> (tensor<4096xf32>, tensor<4096xf32>) {
  %0 = fuse.map divide %x, %y : tensor<4096xf32>
  %1 = fuse.map sqrt %0 : tensor<4096xf32>
  %2 = fuse.map multiply %1, %y : tensor<4096xf32>
  %3 = fuse.map add %2, %x : tensor<4096xf32>
  return %2, %3 : tensor<4096xf32>, tensor<4096xf32>
}

// ROWS:     ld.global.nc.v4.b32
// ROWS:     shfl.sync.bfly
// ROWS-NOT: atom.
func.func @rows(%x: tensor<4096x1024xbf16>) -> tensor<4096xbf16> {
  %0 = fuse.reduce sum %x axes [1] : tensor<4096x1024xbf16>
  return %0 : tensor<4096xbf16>
}
