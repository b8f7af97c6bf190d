func.func @sort_abs(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %0 = fuse.map abs %x : tensor<?x?xf32>
  %1 = fuse.sort %0 axis 1 : tensor<?x?xf32>
  return %1 : tensor<?x?xf32>
}
