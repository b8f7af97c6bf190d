// A failing case for each rule of loops.
// RUN: fusec-opt %s --split-input-file --verify-diagnostics

func.func @negative_count(%x: tensor<8xf32>) {
  // expected-error @+1 {{cannot take -1 turns}}
  %0 = fuse.for_loop -1 turn %i carries(%u = %x : tensor<8xf32>) {
    fuse.yield %u : tensor<8xf32>
  }
  return
}

// -----

func.func @count_is_a_number(%x: tensor<8xf32>, %n: i64) {
  // expected-error @+1 {{expected integer value}}
  %0 = fuse.for_loop %n turn %i carries(%u = %x : tensor<8xf32>) {
    fuse.yield %u : tensor<8xf32>
  }
  return
}

// -----

func.func @no_state(%x: tensor<8xf32>) {
  // expected-error @+1 {{must carry at least one array}}
  fuse.for_loop 2 turn %i carries() {
    fuse.yield
  }
  return
}

// -----

func.func @yield_count(%x: tensor<8xf32>) {
  // expected-error @+1 {{must yield a value for each of the 1 it carries}}
  %0 = fuse.for_loop 2 turn %i carries(%u = %x : tensor<8xf32>) {
    fuse.yield %u, %u : tensor<8xf32>, tensor<8xf32>
  }
  return
}

// -----

func.func @empty_body(%x: tensor<8xf32>) {
  // expected-error @+1 {{expects a non-empty block}}
  %0 = fuse.for_loop 2 turn %i carries(%u = %x : tensor<8xf32>) {
  }
  return
}

// -----

func.func @yield_dtype(%x: tensor<8xf32>) {
  %0 = fuse.for_loop 2 turn %i carries(%u = %x : tensor<8xf32>) {
    %v = fuse.cast %u to f64 : tensor<8xf32>
    // expected-error @+1 {{gives a 'tensor<8xf64>' for state 0, which is a 'tensor<8xf32>'}}
    fuse.yield %v : tensor<8xf64>
  }
  return
}

// -----

func.func @yield_shape(%x: tensor<8xf32>) {
  %0 = fuse.for_loop 2 turn %i carries(%u = %x : tensor<8xf32>) {
    %v = fuse.slice %u[1:] : tensor<8xf32>
    // expected-error @+1 {{gives a 'tensor<7xf32>' for state 0}}
    fuse.yield %v : tensor<7xf32>
  }
  return
}

// -----

func.func @value_from_outside(%x: tensor<8xf32>) {
  %0 = fuse.for_loop 2 turn %i carries(%u = %x : tensor<8xf32>) {
    // expected-error @+1 {{use of undeclared SSA value name}}
    fuse.yield %x : tensor<8xf32>
  }
  return
}

// -----

func.func @result_type(%x: tensor<8xf32>) {
  // expected-error @+1 {{must give a tensor like each array that it carries}}
  %0 = "fuse.for_loop"(%x) <{count = 2 : i64}> ({
  ^bb0(%i: i64, %u: tensor<8xf32>):
    fuse.yield %u : tensor<8xf32>
  }) : (tensor<8xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @result_without_operand(%x: tensor<8xf32>) {
  // expected-error @+1 {{and have an operand for each}}
  %0 = "fuse.for_loop"() <{count = 2 : i64}> ({
  ^bb0(%i: i64):
    fuse.yield
  }) : () -> tensor<8xf32>
  return
}

// -----

func.func @no_turn(%x: tensor<8xf32>) {
  // expected-error @+1 {{needs a block argument for the turn, and one for each operand}}
  %0 = "fuse.for_loop"(%x) <{count = 2 : i64}> ({
  ^bb0(%u: tensor<8xf32>):
    fuse.yield %u : tensor<8xf32>
  }) : (tensor<8xf32>) -> tensor<8xf32>
  return
}
