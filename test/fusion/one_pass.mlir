// RUN: fusec-opt %s --fuse-decompose --fuse-simplify --fuse-relax --fuse-contract --fuse-one-pass \
// RUN:   | FileCheck %s

// A row that cannot stay on the chip gets its max and its sum from one read.
// CHECK-LABEL: @long_softmax
// CHECK:       fuse.reduce max %arg0
// CHECK:       %[[E:.*]] = fuse.map exp
// CHECK-NEXT:  %[[SUM:.*]] = fuse.reduce sum_exp %arg0 axes [1] keepdims
// CHECK-NEXT:  fuse.map divide %[[E]], %[[SUM]]
func.func @long_softmax(%x: tensor<64x4000000xf32>) -> tensor<64x4000000xf32> {
  %0 = fuse.softmax %x axis -1 : tensor<64x4000000xf32>
  return %0 : tensor<64x4000000xf32>
}

// One that can is cheaper to go over twice.
// CHECK-LABEL: @short_softmax
// CHECK-NOT:   sum_exp
func.func @short_softmax(%x: tensor<32768x1024xf32>) -> tensor<32768x1024xf32> {
  %0 = fuse.softmax %x axis -1 : tensor<32768x1024xf32>
  return %0 : tensor<32768x1024xf32>
}

// The difference and the exponential go, and the max comes back through a reshape.
// CHECK-LABEL: @log_sum_exp
// CHECK-NEXT:  fuse.cast %arg0 to f32
// CHECK-NEXT:  fuse.reduce max %0 axes [1] :
// CHECK-NEXT:  fuse.reduce sum_exp %0 axes [1] :
// CHECK-NEXT:  fuse.map log
func.func @log_sum_exp(%logits: tensor<4096x50257xbf16>) -> tensor<4096xf32> {
  %x = fuse.cast %logits to f32 : tensor<4096x50257xbf16>
  %top = fuse.reduce max %x axes [1] : tensor<4096x50257xf32>
  %column = fuse.reshape %top to [-1, 1] : tensor<4096xf32>
  %d = fuse.map subtract %x, %column : tensor<4096x50257xf32>, tensor<4096x1xf32>
  %e = fuse.map exp %d : tensor<4096x50257xf32>
  %sum = fuse.reduce sum %e axes [1] : tensor<4096x50257xf32>
  %log = fuse.map log %sum : tensor<4096xf32>
  %0 = fuse.map add %top, %log : tensor<4096xf32>
  return %0 : tensor<4096xf32>
}

// The count is a power of two, so the mean is a product. Only one sum is left.
// CHECK-LABEL: @moments
// CHECK:       %[[X:.*]] = fuse.map add %arg0
// CHECK-NEXT:  fuse.reduce sum %[[X]] axes [0]
// CHECK-NOT:   {{fuse.reduce|subtract}}
// CHECK:       fuse.reduce sum_squared_deviations %[[X]] axes [0] :
// CHECK-NOT:   fuse.reduce
func.func @moments(%x: tensor<32768x4096xf32>) -> (tensor<4096xf32>, tensor<4096xf32>) {
  %one = fuse.constant 1.0 : f32
  %a = fuse.map add %x, %one : tensor<32768x4096xf32>, f32
  %0 = fuse.reduce mean %a axes [0] : tensor<32768x4096xf32>
  %b = fuse.map add %x, %one : tensor<32768x4096xf32>, f32
  %1 = fuse.reduce var %b axes [0] : tensor<32768x4096xf32>
  return %0, %1 : tensor<4096xf32>, tensor<4096xf32>
}

// CHECK-LABEL: @deviation_of_a_product
// CHECK:       %[[P:.*]] = fuse.map multiply %arg0, %arg1
// CHECK-NEXT:  fuse.reduce sum_squared_deviations %[[P]] axes [0] :
func.func @deviation_of_a_product(%x: tensor<30000000xf64>, %k: f64) -> tensor<f64> {
  %p = fuse.map multiply %x, %k : tensor<30000000xf64>, f64
  %0 = fuse.reduce std %p correction 1.0 : tensor<30000000xf64>
  return %0 : tensor<f64>
}

// The centred values stay for their other user.
// CHECK-LABEL: @batch_norm
// CHECK:       %[[CENTRED:.*]] = fuse.map subtract %arg0
// CHECK-NEXT:  fuse.reduce sum_squared_deviations %arg0 axes [0, 2] keepdims
// CHECK:       fuse.map multiply %[[CENTRED]]
!x = tensor<1280x256x3136xf32>
!statistic = tensor<1x256x1xf32>
func.func @batch_norm(%x: !x) -> !x {
  %mean = fuse.reduce mean %x axes [0, 2] keepdims : !x
  %centred = fuse.map subtract %x, %mean : !x, !statistic
  %square = fuse.map square %centred : !x
  %variance = fuse.reduce mean %square axes [0, 2] keepdims : !x
  %scale = fuse.map rsqrt %variance : !statistic
  %0 = fuse.map multiply %centred, %scale : !x, !statistic
  return %0 : !x
}

// Near misses: the maxima of the rows meet the columns, the sum is over the other axis, the
// divisor is not the count, and the mean is that of another array.
// CHECK-LABEL: @near_misses
// CHECK-NOT:   sum_
// CHECK:       return
!square = tensor<100000x100000xf32>
!row = tensor<100000xf32>
func.func @near_misses(%x: !square, %y: !square) -> (!row, !row, !row, !row) {
  %top = fuse.reduce max %x axes [1] : !square
  %d = fuse.map subtract %x, %top : !square, !row
  %e = fuse.map exp %d : !square
  %0 = fuse.reduce sum %e axes [1] : !square
  %1 = fuse.reduce sum %e axes [0] : !square

  %total = fuse.reduce sum %x axes [0] : !square
  %n = fuse.constant 99999.0 : f32
  %almost = fuse.map divide %total, %n : !row, f32
  %a = fuse.map subtract %x, %almost : !square, !row
  %aa = fuse.map square %a : !square
  %2 = fuse.reduce sum %aa axes [0] : !square

  %other = fuse.reduce mean %y axes [0] : !square
  %b = fuse.map subtract %x, %other : !square, !row
  %bb = fuse.map square %b : !square
  %3 = fuse.reduce sum %bb axes [0] : !square
  return %0, %1, %2, %3 : !row, !row, !row, !row
}
