// A step of the Adam optimiser: one kernel reads four arrays and writes three.
//
// Small: --shape 10007 --shape 10007 --shape 10007 --shape 10007 --range 3=0.1:1
// Benchmark: --shape 67108864 --shape 67108864 --shape 67108864 --shape 67108864 --range 3=0.1:1

!vector = tensor<?xf32>

func.func @adam(%weight: !vector, %gradient: !vector, %mean: !vector, %square: !vector)
    -> (!vector, !vector, !vector) {
  // mean = 0.9 * mean + 0.1 * gradient
  %beta1 = fuse.constant 0.9 : f32
  %rest1 = fuse.constant 0.1 : f32
  %kept_mean = fuse.map multiply %beta1, %mean : f32, !vector
  %added_mean = fuse.map multiply %rest1, %gradient : f32, !vector
  %new_mean = fuse.map add %kept_mean, %added_mean : !vector

  // square = 0.999 * square + 0.001 * gradient * gradient
  %beta2 = fuse.constant 0.999 : f32
  %rest2 = fuse.constant 0.001 : f32
  %kept_square = fuse.map multiply %beta2, %square : f32, !vector
  %scaled = fuse.map multiply %rest2, %gradient : f32, !vector
  %added_square = fuse.map multiply %scaled, %gradient : !vector
  %new_square = fuse.map add %kept_square, %added_square : !vector

  // weight = weight - 0.001 * mean / (sqrt(square) + 1e-8)
  %rate = fuse.constant 0.001 : f32
  %epsilon = fuse.constant 1.0e-8 : f32
  %push = fuse.map multiply %rate, %new_mean : f32, !vector
  %root = fuse.map sqrt %new_square : !vector
  %spread = fuse.map add %root, %epsilon : !vector, f32
  %step = fuse.map divide %push, %spread : !vector
  %new_weight = fuse.map subtract %weight, %step : !vector
  return %new_weight, %new_mean, %new_square : !vector, !vector, !vector
}
