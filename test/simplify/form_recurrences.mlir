// RUN: fusec-opt %s --fuse-form-recurrences --fuse-decompose --fuse-simplify | FileCheck %s

// y[i + 1] = hypot(y[i], exp(x[i])). What does not depend on the state is computed before the scan.
// CHECK-LABEL: @tape
// CHECK-NOT:   fuse.for_loop
// CHECK:       fuse.map exp {{.*}} : tensor<99x8xf32>
// CHECK:       fuse.scan stepwise member 0 of {{.*}} axis 0 : tensor<99x8xf32>
// CHECK:         fuse.map hypot
// CHECK:       fuse.update %arg1[1:
func.func @tape(%x: tensor<100x8xf32>, %y: tensor<100x8xf32>) -> tensor<100x8xf32> {
  %z = fuse.for_loop 99 turn %i carries(%u = %y : tensor<100x8xf32>) reads(%v = %x : tensor<100x8xf32>) {
    %one = fuse.constant 1 : i64
    %here = fuse.reshape %i to [1, 1] : i64
    %next = fuse.map add %here, %one : tensor<1x1xi64>, i64
    %before = fuse.take_along_axis %u, %here axis 0 : tensor<100x8xf32>, tensor<1x1xi64>
    %input = fuse.take_along_axis %v, %here axis 0 : tensor<100x8xf32>, tensor<1x1xi64>
    %term = fuse.map exp %input : tensor<1x8xf32>
    %row = fuse.map hypot %before, %term : tensor<1x8xf32>
    %w = fuse.scatter assign %u[%next], %row axis 0 : tensor<100x8xf32>, tensor<1x1xi64>, tensor<1x8xf32>
    fuse.yield %w : tensor<100x8xf32>
  }
  return %z : tensor<100x8xf32>
}

// The last turn is out of range, which the device must report.
// CHECK-LABEL: @overruns
// CHECK:       fuse.for_loop
func.func @overruns(%x: tensor<100xf32>, %y: tensor<1xf32>) -> tensor<1xf32> {
  %z = fuse.for_loop 101 turn %i carries(%u = %y : tensor<1xf32>) reads(%v = %x : tensor<100xf32>) {
    %here = fuse.reshape %i to [1] : i64
    %input = fuse.take_along_axis %v, %here axis 0 : tensor<100xf32>, tensor<1xi64>
    %next = fuse.map hypot %u, %input : tensor<1xf32>
    fuse.yield %next : tensor<1xf32>
  }
  return %z : tensor<1xf32>
}
