// The pointwise half of an LSTM cell. Each row of `gates` holds the input, forget, candidate and
// output gates side by side; views pick them out, and cost no kernel.
//
// Small: --shape 33x512 --shape 512 --shape 33x128
// Benchmark: --shape 16384x8192 --shape 8192 --shape 16384x2048

!matrix = tensor<?x?xf32>
!gates = tensor<4x?x?xf32>
!gate = tensor<1x?x?xf32>

func.func @lstm_cell(%gates: !matrix, %bias: tensor<?xf32>, %cell: !matrix) -> (!matrix, !matrix) {
  %biased = fuse.map add %gates, %bias : !matrix, tensor<?xf32>
  %split = fuse.reshape %biased to [%cell[0], 4, %cell[1]] : !matrix, !matrix, !matrix
  %all = fuse.transpose %split axes [1, 0, 2] : tensor<?x4x?xf32>
  %i = fuse.slice %all[0:1] : !gates
  %f = fuse.slice %all[1:2] : !gates
  %g = fuse.slice %all[2:3] : !gates
  %o = fuse.slice %all[3:4] : !gates

  // cell = sigmoid(f) * cell + sigmoid(i) * tanh(g)
  %forget = fuse.map sigmoid %f : !gate
  %admit = fuse.map sigmoid %i : !gate
  %candidate = fuse.map tanh %g : !gate
  %kept = fuse.map multiply %forget, %cell : !gate, !matrix
  %added = fuse.map multiply %admit, %candidate : !gate
  %state = fuse.map add %kept, %added : !gate

  // hidden = sigmoid(o) * tanh(cell)
  %reveal = fuse.map sigmoid %o : !gate
  %squashed = fuse.map tanh %state : !gate
  %shown = fuse.map multiply %reveal, %squashed : !gate

  %hidden = fuse.reshape %shown to [%cell[0], %cell[1]] : !gate, !matrix, !matrix
  %new_cell = fuse.reshape %state to [%cell[0], %cell[1]] : !gate, !matrix, !matrix
  return %hidden, %new_cell : !matrix, !matrix
}
