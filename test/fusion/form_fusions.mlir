// Every fusion is matched, so each function has exactly those that its checks name.
// RUN: fusec-opt %s --fuse-decompose --fuse-simplify --fuse-form-fusions \
// RUN:   | FileCheck %s --implicit-check-not=fuse.fusion

// A reduction that is broadcast back along its own axis stays in its consumer's kernel.
// CHECK-LABEL: @softmax
// CHECK:       fuse.fusion
// CHECK-NEXT:  rows 4096 columns 1000
func.func @softmax(%x: tensor<4096x1000xf32>) -> tensor<4096x1000xf32> {
  %0 = fuse.softmax %x axis -1 : tensor<4096x1000xf32>
  return %0 : tensor<4096x1000xf32>
}

// CHECK-LABEL: @layer_norm
// CHECK:       fuse.fusion
// CHECK-NEXT:  rows 4096 columns 768
func.func @layer_norm(%x: tensor<4096x768xf32>, %scale: tensor<768xf32>) -> tensor<4096x768xf32> {
  %mean = fuse.reduce mean %x axes [1] keepdims : tensor<4096x768xf32>
  %spread = fuse.reduce std %x axes [1] keepdims : tensor<4096x768xf32>
  %centred = fuse.map subtract %x, %mean : tensor<4096x768xf32>, tensor<4096x1xf32>
  %unit = fuse.map divide %centred, %spread : tensor<4096x768xf32>, tensor<4096x1xf32>
  %0 = fuse.map multiply %unit, %scale : tensor<4096x768xf32>, tensor<768xf32>
  return %0 : tensor<4096x768xf32>
}

// CHECK-LABEL: @several_results
// CHECK:       %{{.*}}:3 = fuse.fusion
func.func @several_results(%x: tensor<1000xf32>)
    -> (tensor<1000xf32>, tensor<1000xf32>, tensor<f32>) {
  %0 = fuse.map exp %x : tensor<1000xf32>
  %1 = fuse.map sin %x : tensor<1000xf32>
  %2 = fuse.reduce sum %0 : tensor<1000xf32>
  return %0, %1, %2 : tensor<1000xf32>, tensor<1000xf32>, tensor<f32>
}

// CHECK-LABEL: @siblings
// CHECK:       %{{.*}}:2 = fuse.fusion
// CHECK-NEXT:  rows 300 columns 500
func.func @siblings(%x: tensor<500x300xf32>) -> (tensor<300xf32>, tensor<300xi64>) {
  %0 = fuse.reduce sum %x axes [0] : tensor<500x300xf32>
  %1 = fuse.reduce argmax %x axes [0] : tensor<500x300xf32>
  return %0, %1 : tensor<300xf32>, tensor<300xi64>
}

// CHECK-LABEL: @rows_and_columns
// CHECK:       %{{.*}}:2 = fuse.fusion
// CHECK-NEXT:  rows 8192 columns 4096
// CHECK:       fuse.reduce sum {{.*}} axes [0] {{.*}}across_rows
func.func @rows_and_columns(%x: tensor<8192x4096xf32>) -> (tensor<8192xf32>, tensor<4096xf32>) {
  %0 = fuse.reduce sum %x axes [1] : tensor<8192x4096xf32>
  %1 = fuse.reduce sum %x axes [0] : tensor<8192x4096xf32>
  return %0, %1 : tensor<8192xf32>, tensor<4096xf32>
}

// A short reduction inside another is unrolled, so the array of all pairs never exists.
// CHECK-LABEL: @all_pairs
// CHECK:       fuse.fusion
// CHECK-NEXT:  rows 9000 columns 64
// CHECK:       fuse.reduce sum {{.*}}unrolled
func.func @all_pairs(%a: tensor<9000x1x16xf32>, %b: tensor<1x64x16xf32>) -> tensor<9000xi64> {
  %0 = fuse.map multiply %a, %b : tensor<9000x1x16xf32>, tensor<1x64x16xf32>
  %1 = fuse.reduce sum %0 axes [2] : tensor<9000x64x16xf32>
  %2 = fuse.reduce argmax %1 axes [1] : tensor<9000x64xf32>
  return %2 : tensor<9000xi64>
}

// CHECK-LABEL: @cut_for_few_rows
// CHECK:       fuse.fusion
// CHECK:       cut "its rows are too few and too long
// CHECK:       fuse.fusion
// CHECK:       cut "it is a result"
func.func @cut_for_few_rows(%x: tensor<100000000xf32>) -> tensor<100000000xf32> {
  %0 = fuse.reduce max %x keepdims : tensor<100000000xf32>
  %1 = fuse.map divide %x, %0 : tensor<100000000xf32>, tensor<1xf32>
  return %1 : tensor<100000000xf32>
}

// CHECK-LABEL: @cut_for_other_rows
// CHECK:       fuse.fusion
// CHECK:       cut "its result is read away from the row
// CHECK:       fuse.fusion
func.func @cut_for_other_rows(%x: tensor<500x300xf32>) -> tensor<500xf32> {
  %0 = fuse.reduce sum %x axes [1] : tensor<500x300xf32>
  %1 = fuse.roll %0 axis 0 by 1 : tensor<500xf32>
  return %1 : tensor<500xf32>
}

// CHECK-LABEL: @cut_for_repeated_work
// CHECK:       fuse.fusion
// CHECK:       cut "each element is needed 8192 times
// CHECK:       fuse.fusion
func.func @cut_for_repeated_work(%x: tensor<8192x4096xf64>, %y: tensor<4096xf64>)
    -> tensor<8192x4096xf64> {
  %0 = fuse.map lgamma %y : tensor<4096xf64>
  %1 = fuse.map add %x, %0 : tensor<8192x4096xf64>, tensor<4096xf64>
  return %1 : tensor<8192x4096xf64>
}

// CHECK-LABEL: @cut_for_a_gather
// CHECK:       fuse.fusion
// CHECK:       cut "its reader needs it whole, in memory"
// CHECK:       fuse.fusion
func.func @cut_for_a_gather(%x: tensor<500xf32>, %i: tensor<9000xi64>) -> tensor<9000xf32> {
  %0 = fuse.map exp %x : tensor<500xf32>
  %1 = fuse.take_along_axis %0, %i axis 0 : tensor<500xf32>, tensor<9000xi64>
  return %1 : tensor<9000xf32>
}
