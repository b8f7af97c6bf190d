// RUN: fusec-opt %s --split-input-file --fuse-form-fusions --fuse-plan-memory --fuse-schedule \
// RUN:   | FileCheck %s

// Kernels do not depend on sizes, so these two loops share one.
// CHECK-LABEL: @loop
// CHECK:       launches = ["[[KERNEL:[a-z_0-9]+]]: loop over 4096 elements
// CHECK:       launches = ["[[KERNEL]]: loop over 8000 elements
// CHECK:       gpu.func @[[KERNEL]]
// CHECK:       simt.load invariant {{.*}} !simt.global, i32 -> vector<4xf32>
// CHECK:       simt.store {{.*}} vector<4xf32> -> !simt.global, i32
// CHECK-NOT:   gpu.func
func.func @loop(%x: tensor<4096xf32>, %y: tensor<8000xf32>) -> (tensor<4096xf32>, tensor<8000xf32>) {
  %0 = fuse.map abs %x : tensor<4096xf32>
  %1 = fuse.map abs %y : tensor<8000xf32>
  return %0, %1 : tensor<4096xf32>, tensor<8000xf32>
}

// -----

// Memory that the kernel writes is not invariant, and this array needs offsets of 64 bits.
// CHECK-LABEL: @huge_in_place
// CHECK-NOT:   invariant
// CHECK:       simt.store {{.*}} vector<16xi8> -> !simt.global, i64
func.func @huge_in_place(%x: tensor<5000000000xi8>) -> (tensor<5000000000xi8> {fuse.into = 0}) {
  %0 = fuse.map abs %x : tensor<5000000000xi8>
  return %0 : tensor<5000000000xi8>
}

// -----

// CHECK-LABEL: @transpose
// CHECK:       transposing loop
// CHECK:       simt.store {{.*}} -> !simt.shared
// CHECK:       gpu.barrier
// CHECK:       simt.load {{.*}} !simt.shared
// CHECK:       simt.store {{.*}} -> !simt.global
func.func @transpose(%x: tensor<512x768xf32>) -> tensor<768x512xf32> {
  %0 = fuse.transpose %x axes [1, 0] : tensor<512x768xf32>
  return %0 : tensor<768x512xf32>
}

// -----

// A second kernel joins the shares, so that no atomic makes the order vary.
// CHECK-LABEL: @split
// CHECK:       launches = ["{{.*}} reduction of 1 x 100000000{{.*}}; split [[WAYS:[0-9]+]] ways",
// CHECK-SAME:  reduction of 1 x [[WAYS]];
// CHECK-COUNT-2: simt.reduce
func.func @split(%x: tensor<100000000xf32>) -> tensor<f32> {
  %0 = fuse.reduce sum %x axes [0] : tensor<100000000xf32>
  return %0 : tensor<f32>
}

// -----

// A row that stays in registers is not loaded again.
// CHECK-LABEL: @cluster
// CHECK:       held in registers by a cluster
// CHECK:       simt.reduce {{.*}} blocks
// CHECK-NOT:   simt.load
// CHECK:       gpu.return
func.func @cluster(%x: tensor<1024x65536xf32>) -> tensor<1024x65536xf32> {
  %0 = fuse.reduce max %x axes [1] keepdims : tensor<1024x65536xf32>
  %1 = fuse.map subtract %x, %0 : tensor<1024x65536xf32>, tensor<1024x1xf32>
  return %1 : tensor<1024x65536xf32>
}
